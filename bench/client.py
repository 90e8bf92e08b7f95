"""A model's client, the same inside a jail and outside.

Usage: client.py first-event HOST ROUNDS | hold HOST COUNT | talk HOST FIRST-LAST | work HOST TURNS
"""

import http.client
import json
import os
import resource
import ssl
import sys
import time
from statistics import median

CONTEXT = ssl.create_default_context()
# Agents mostly carry source code, with its quotes and line ends.
LINE = '    if (name == "item_{0}") return lookup(table, {0}, "a value");  // see above\n'


def body_of(messages: int, last: str) -> bytes:
    """Each message has about 2 KB."""
    earlier = [
        {"role": ("user", "assistant")[number % 2], "content": LINE.format(number) * 24}
        for number in range(messages)
    ]
    said = [*earlier, {"role": "user", "content": last}]
    request = {"model": "claude-bench", "max_tokens": 100, "stream": True, "messages": said}
    return json.dumps(request).encode()


def connect(host: str) -> http.client.HTTPSConnection:
    return http.client.HTTPSConnection(host, context=CONTEXT)


def ask(link: http.client.HTTPSConnection, body: bytes, *extra: str) -> http.client.HTTPResponse:
    """Returns once the first event is there."""
    headers = {"x-api-key": os.environ["KEY"], "content-type": "application/json"}
    link.request("POST", "/v1/messages", body, headers | dict.fromkeys(extra, "1"))
    response = link.getresponse()
    first = response.readline()
    if first != b"event: message_start\n":
        sys.exit(f"{response.status}: {first!r}")
    return response


def first_event(host: str, rounds: int) -> None:
    link, times = connect(host), []
    for _ in range(rounds):
        body = body_of(200, str(time.time()))
        time.sleep(0.01)
        began = time.perf_counter()
        response = ask(link, body)
        times.append(time.perf_counter() - began)
        response.read()
    print(median(times) * 1000)


def hold(host: str, count: int) -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    links = [connect(host) for _ in range(count)]
    responses = [ask(link, body_of(0, str(time.time())), "x-hold") for link in links]
    print("open", flush=True)
    sys.stdin.read()
    responses.clear()


def talk(host: str, first: int, last: int) -> None:
    """Resends the whole conversation at each turn, as stock agents do. Prints the bytes sent."""
    link, sent = connect(host), 0
    for turn in range(first, last):
        body = body_of(2 * turn, LINE.format(2 * turn) * 24)
        ask(link, body).read()
        sent += len(body)
    print(sent)


def work(host: str, turns: int) -> None:
    """Each prompt leads to a command, whose result has 2 KB, and to an answer."""
    link = connect(host)
    headers = {"x-api-key": os.environ["KEY"], "content-type": "application/json", "x-work": "1"}
    messages: list[dict[str, object]] = []
    said: object = "RUN: make test"
    for turn in range(turns):
        messages.append({"role": "user", "content": said})
        request = {"model": "claude-bench", "max_tokens": 100, "tools": [{"name": "Bash"}]}
        link.request("POST", "/v1/messages", json.dumps({**request, "messages": messages}), headers)
        content = json.load(link.getresponse())["content"]
        messages.append({"role": "assistant", "content": content})
        said = f"RUN: make test-{turn}"
        if call := content[0].get("id"):
            printed = LINE.format(turn) * 24
            said = [{"type": "tool_result", "tool_use_id": call, "content": printed}]


def main() -> None:
    match sys.argv[1:]:
        case ["first-event", host, rounds]:
            first_event(host, int(rounds))
        case ["hold", host, count]:
            hold(host, int(count))
        case ["talk", host, span]:
            talk(host, *map(int, span.split("-")))
        case ["work", host, turns]:
            work(host, int(turns))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
