"""Usage: play.py STEPS. An agent whose model says what STEPS, a list in JSON, tells it to.

A step is {"prompt": TEXT}, {"say": TEXT}, or {"tool": NAME, "input": ARGUMENTS} with or without
"say". A prompt with "aside" is a conversation of its own, without tools.
"""

import json
import subprocess
import sys
import urllib.request
import uuid
from pathlib import Path


def ask(messages, content, tools):
    body = {"model": "claude-sonnet-4-5", "max_tokens": 100, "messages": messages, "tools": tools}
    usage = {"input_tokens": 4000 + 1700 * len(messages), "output_tokens": 90}
    orders = {"X-Test": json.dumps({"usage": usage, "content": content})}
    url = "https://allowed.example/v1/messages"
    request = urllib.request.Request(url, json.dumps(body).encode(), orders)
    with urllib.request.urlopen(request) as response:
        return json.load(response)["content"]


def run(tool, given):
    if tool == "Bash":
        ran = subprocess.run(given["command"], shell=True, capture_output=True, text=True)
        return ran.stdout + ran.stderr
    file = Path(given["file_path"])
    file.write_text(file.read_text().replace(given["old_string"], given["new_string"]))
    return f"{file} has been updated."


messages = []
for step in json.loads(sys.argv[1]):
    content = [{"type": "text", "text": step["say"]}] if "say" in step else []
    if "aside" in step:
        ask([{"role": "user", "content": step["prompt"]}], content, [])
        continue
    if "prompt" in step:
        messages.append({"role": "user", "content": step["prompt"]})
        continue
    if "tool" in step:
        call = {"id": f"toolu_{uuid.uuid4().hex}", "name": step["tool"], "input": step["input"]}
        content.append({"type": "tool_use", **call})
    content = ask(messages, content, [{"name": "Bash", "input_schema": {"type": "object"}}])
    messages.append({"role": "assistant", "content": content})
    if (call := content[-1])["type"] == "tool_use":
        result = {"tool_use_id": call["id"], "content": run(call["name"], call["input"])}
        messages.append({"role": "user", "content": [{"type": "tool_result", **result}]})
