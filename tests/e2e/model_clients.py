"""Clients that run in a jail against model_host.py. The first argument names one."""

import http.client
import itertools
import json
import os
import ssl
import sys
from pathlib import Path

TLS = ssl.create_default_context()


def post(connection, target, body, headers):
    connection.request("POST", target, body, {"Content-Type": "application/json", **headers})
    return connection.getresponse()


def reported(exchange):
    """All the input and all the output that the provider says it read and wrote."""
    lines = [line[5:] for line in exchange["response"].splitlines() if line.startswith("data: {")]
    usage = {}
    for part in map(json.loads, lines or [exchange["response"]]):
        holder = part.get("message") or part.get("response") or part
        found = holder.get("usage") or holder.get("usageMetadata") or {}
        usage.update({key: value for key, value in found.items() if value is not None})
    inputs = ("input_tokens cache_read_input_tokens cache_creation_input_tokens prompt_tokens "
              "promptTokenCount toolUsePromptTokenCount")
    outputs = "output_tokens completion_tokens candidatesTokenCount thoughtsTokenCount"
    return [sum(usage.get(key, 0) for key in keys.split()) for keys in (inputs, outputs)]


def recordings(folder):
    """Sends every recorded request, and prints the usage of each that should be a turn."""
    connection = http.client.HTTPSConnection("allowed.example", context=TLS)
    for file in sorted(Path(folder).glob("*/*.json")):
        for seed, exchange in enumerate(json.loads(file.read_text())):
            Path("exchange").write_text(json.dumps(exchange))
            orders = {"X-Test": json.dumps({"recorded": seed})}
            reply = post(connection, exchange["target"], json.dumps(exchange["request"]), orders)
            got = reply.status, reply.read()
            assert got == (exchange["status"], exchange["response"].encode()), (file, got)
            if reply.status == 200:
                print(json.dumps(reported(exchange)))


def survivor():
    """Says one new thing after another, retries as an SDK does, and prints each it saw end."""
    for number in itertools.count():
        if os.path.exists("enough"):
            return
        text = f"message-{number}"
        body = json.dumps({"model": "claude-haiku-4-5", "max_tokens": 10, "stream": number % 4 != 3,
                           "messages": [{"role": "user", "content": text}]})
        headers = [{}, {"Paddock-Conversation": "c"}, {"Idempotency-Key": text}][number % 3]
        for attempt in range(100):
            headers.update({"X-Test": '{"kill": 1}', "X-Stainless-Retry-Count": attempt})
            seen = b""
            try:
                connection = http.client.HTTPSConnection("allowed.example", context=TLS)
                reply = post(connection, "/v1/messages", body, headers)
                while piece := reply.read1():
                    seen += piece
            except (OSError, http.client.HTTPException):
                pass
            if b"message_stop" in seen or seen.endswith(b"}") and b"end_turn" in seen:
                print(text, flush=True)
                break
        else:
            sys.exit(f"{text} never got through")


globals()[sys.argv[1]](*sys.argv[2:])
