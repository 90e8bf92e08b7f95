"""Usage: agent.py PROMPT. Talks to the test's model until it has no more tools to call."""

import json
import subprocess
import sys
import urllib.request

messages = [{"role": "user", "content": sys.argv[1]}]
while True:
    body = {
        "model": "claude-sonnet-4-5",
        "max_tokens": 100,
        "tools": [{"name": "Bash", "input_schema": {"type": "object"}}],
        "messages": messages,
    }
    usage = {"input_tokens": 4000 + 1700 * len(messages), "output_tokens": 90}
    request = urllib.request.Request(
        "https://allowed.example/v1/messages",
        json.dumps(body).encode(),
        {"X-Test": json.dumps({"usage": usage})},
    )
    with urllib.request.urlopen(request) as response:
        content = json.load(response)["content"]
    call = content[0]
    if call["type"] != "tool_use":
        break
    ran = subprocess.run(call["input"]["command"], shell=True, capture_output=True, text=True)
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": ran.stdout + ran.stderr}
    messages += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
