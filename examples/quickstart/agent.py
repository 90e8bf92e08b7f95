"""A very small agent that keeps no state: it sends only its newest message.

The Paddock-Conversation header asks Paddock to put the earlier messages before it.

Usage: agent.py key | agent.py fetch URL | agent.py say TEXT [--stay]
"""

import json
import os
import sys
import time
import urllib.error
import urllib.request


def say(text: str) -> str:
    body = {
        "model": "scripted",
        "max_tokens": 256,
        "messages": [{"role": "user", "content": text}],
    }
    request = urllib.request.Request(
        "https://scripted-provider.test/v1/messages",
        data=json.dumps(body).encode(),
        headers={
            "Content-Type": "application/json",
            "anthropic-version": "2023-06-01",
            "x-api-key": os.environ["SCRIPTED_KEY"],
            "Paddock-Conversation": "demo",
        },
    )
    with urllib.request.urlopen(request, timeout=30) as response:
        return str(json.load(response)["content"][0]["text"])


def fetch(url: str) -> str:
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            return f"{response.status} {response.reason}"
    except urllib.error.HTTPError as refusal:
        return f"{refusal.code} {refusal.read().decode().strip()}"


def main() -> None:
    match sys.argv[1:]:
        case ["key"]:
            print(f"agent: my key is {os.environ['SCRIPTED_KEY']}")
        case ["fetch", url]:
            print(f"agent: {fetch(url)}")
        case ["say", text, *rest]:
            print(f"agent: {text}\nmodel: {say(text)}", flush=True)
            if rest == ["--stay"]:
                time.sleep(60)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
