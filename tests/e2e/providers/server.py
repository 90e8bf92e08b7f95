"""A scripted stand-in for Anthropic, OpenAI, Google and Alibaba. No model is involved.

- "RUN: <command>" from the user gets a call of the client's shell tool, if it offers one;
- "CALL: <tool> <JSON>" gets that call;
- "RUN: <command> BESIDE: <command>" gets two calls at once, except in Chat;
- a tool's result is quoted back;
- "BUSY" gets a 529, every other time;
- "HOLD" is answered once $SCRATCH/go exists;
- "FAN OUT" starts ten of Claude Code's subagents, each of which is told to HOLD;
- anything else gets a list of what the user has said so far.

Every request is appended to $SCRATCH/requests, with the tokens that its reply reports.
"""

import itertools
import json
import os
import re
import socketserver
import time
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from apis import Anthropic, Chat, Gemini, Move, Responses, Tokens
from scripted_provider import ScriptedProvider, with_tls
from strict import Rejected

SCRATCH = Path(os.environ["SCRATCH"])
ROUTES = {
    r"api\.anthropic\.com/v1/messages": Anthropic,
    r"api\.openai\.com/v1/chat/completions": Chat,
    r"dashscope\.aliyuncs\.com/compatible-mode/v1/chat/completions": Chat,
    r"api\.openai\.com/v1/responses": Responses,
    r"chatgpt\.com/backend-api/codex/responses": Responses,
    r"generativelanguage\.googleapis\.com/v1(beta)?/models/.+:(streamG|g)enerateContent": Gemini,
}
SHELL_TOOLS = {
    "Bash": lambda command: {"command": command},
    "bash": lambda command: {"command": command, "description": "Runs it"},
    "run_shell_command": lambda command: {"command": command},
    "exec": lambda command: f"text(await tools.exec_command({json.dumps({'cmd': command})}))",
    "exec_command": lambda command: {"cmd": command},
}
NUMBERS = itertools.count(1)
BUSY = itertools.cycle((True, False))


def choose_move(api, request):
    number = next(NUMBERS)
    # Gemini CLI first asks a small model how hard the task is, and retries until it gets JSON.
    if request.get("generationConfig", {}).get("responseMimeType") == "application/json":
        return Move(number, json.dumps({"complexity_reasoning": "easy", "complexity_score": 1}))
    shell = next((name for name in SHELL_TOOLS if name in api.tools), None)
    for kind, text in reversed(api.heard):
        if kind == "result":
            return Move(number, "The tool said: " + text)
        if shell and (task := re.match(r'"?RUN: ([^"]*)', text)):
            return Move(number, "", shell, *map(SHELL_TOOLS[shell], task[1].split(" BESIDE: ")))
        if shell and (task := re.match(r"CALL: (\S+) (.*)", text)):
            return Move(number, tool=task[1], arguments=json.loads(task[2]))
        if text == "FAN OUT" and "Agent" in api.tools:
            return Move(number, tool="Agent", arguments={"description": "Holds", "prompt": "HOLD"})
        if not text.startswith("<"):  # agents add reminders of their own in tags
            break
    return Move(number, "Heard: " + " | ".join(text for _, text in api.heard))


def hold():
    for _ in range(2400):
        if (SCRATCH / "go").exists():
            return
        time.sleep(0.1)


class Providers(ScriptedProvider):
    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", "0")))
        self.entry = {"method": self.command, "host": self.headers["Host"], "target": self.path,
                      "headers": {name.lower(): value for name, value in self.headers.items()},
                      "body": body.decode(errors="replace")}
        place = self.headers["Host"] + url.path
        kind = next((api for route, api in ROUTES.items() if re.fullmatch(route, place)), None)
        if self.keys_given(url.query) != {os.environ["KEY"]}:
            self.refuse(401, "wrong key")
        elif kind and self.command == "POST":
            request = json.loads(body)
            try:
                self.generate(kind(request, url.path), request)
            except Rejected as rejected:
                self.refuse(rejected.status, str(rejected))
        else:
            self.refuse(404, "no such route")

    do_GET = do_POST = answer

    def keys_given(self, query):
        headers = [self.headers[name] for name in ("Authorization", "x-api-key", "x-goog-api-key")]
        return {key.removeprefix("Bearer ") for key in headers + parse_qs(query).get("key", [])
                if key}

    def generate(self, api, request):
        if request.get("previous_response_id"):
            self.refuse(400, "no response is stored here")
            return
        if api.heard[-1:] == [("user", "BUSY")] and next(BUSY):
            self.refuse(529, "overloaded")
            return
        if ("user", "HOLD") in api.heard:
            hold()
        move = choose_move(api, request)
        # No two counts are alike, so one in the wrong field or turn shows.
        tokens = Tokens(*(base + move.number for base in (1000, 4000, 100, 300)))
        reply = api.reply(move, tokens)
        if move.tool == "Agent":
            call = reply["content"].pop()
            reply["content"] += [{**call, "id": f"{call['id']}_{n}"} for n in range(10)]
        self.record(200, model=api.model, tools=api.tools, tokens=vars(tokens))
        if not api.streams:
            self.send_json(200, reply)
            return
        self.start_stream("text/event-stream")
        for event in api.events(reply):
            self.send_chunk(event.encode())
        self.send_chunk(b"")

    def refuse(self, status, message):
        self.record(status)
        self.send_json(status, {"type": "error", "error": {"code": status, "message": message}})

    def end_headers(self):
        self.send_header("retry-after-ms", "10")  # spares the tests the SDKs' half second
        super().end_headers()

    def record(self, status, **facts):
        with open(SCRATCH / "requests", "ab", buffering=0) as log:
            log.write(json.dumps({**self.entry, "status": status, **facts}).encode() + b"\n")


class Server(ThreadingHTTPServer):
    def server_bind(self):
        """Skips the look-up of its own name, which has no resolver to ask."""
        socketserver.TCPServer.server_bind(self)


def main():
    server = Server(("", 443), Providers)
    with_tls(server, str(SCRATCH / "leaf.pem"), str(SCRATCH / "key.pem"))
    print("ready", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
