"""An agent that sits open, and takes its prompts from files in the folder that it is given.

N.order holds a prompt, the commands that the model answers with, and optionally a file in the
test's scratch folder for which the model waits before each reply. N.done appears after the last.
"""

import itertools
import json
import os
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

CONTROL = Path(sys.argv[1])
messages = []


def ask(content, reply, gate):
    messages.append({"role": "user", "content": content})
    body = {"model": "claude-sonnet-4-5", "max_tokens": 99, "messages": messages,
            "tools": [{"name": "Bash", "input_schema": {}}]}
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "content-type": "application/json",
               "X-Test": json.dumps({"content": [reply], "after": gate})}
    request = urllib.request.Request(
        "https://api.anthropic.com/v1/messages", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as answer:
        messages.append({"role": "assistant", "content": json.load(answer)["content"]})


def obey(order):
    content = order["prompt"]
    for command in order["commands"]:
        call = f"toolu_{os.urandom(8).hex()}"
        reply = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}
        ask(content, reply, order.get("gate"))
        subprocess.run(["bash", "-c", command])
        content = [{"type": "tool_result", "tool_use_id": call, "content": "ok"}]
    ask(content, {"type": "text", "text": "done"}, order.get("gate"))


for number in itertools.count(1 + len(list(CONTROL.glob("*.done")))):
    order = CONTROL / f"{number}.order"
    while not order.exists():
        time.sleep(0.005)
    obey(json.loads(order.read_text()))
    order.with_suffix(".done").touch()
