"""A scripted stand-in for the Anthropic Messages API. No model is involved.

It answers by fixed rules, so the quickstart and the tests need no key and no internet:

- "RUN: <command>" from the user, when a Bash tool is on offer, gets a call of that tool;
- a tool's result is quoted back;
- anything else gets a list of what the user has said so far.

Usage: scripted_provider.py CERTIFICATE KEY, with the one accepted API key in $SCRIPTED_KEY.
"""

import json
import os
import ssl
import sys
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


def blocks_of(holder: Json) -> list[Json]:
    content = holder.get("content", [])
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def texts_of(holder: Json) -> list[str]:
    return [block["text"] for block in blocks_of(holder) if block["type"] == "text"]


def choose_content(request: Json) -> Json:
    said = [message for message in request["messages"] if message["role"] == "user"]
    for block in blocks_of(said[-1]):
        if block["type"] == "tool_result":
            return {"type": "text", "text": "[scripted] The tool said: " + "".join(texts_of(block))}
    has_bash = any(tool.get("name") == "Bash" for tool in request.get("tools", []))
    for text in texts_of(said[-1]):
        if has_bash and text.startswith("RUN: "):
            call = {"command": text.removeprefix("RUN: ")}
            return {"type": "tool_use", "id": f"toolu_{len(said)}", "name": "Bash", "input": call}
    heard = " | ".join(text for message in said for text in texts_of(message))
    return {"type": "text", "text": f"[scripted] So far you have said: {heard}"}


def make_reply(request: Json) -> Json:
    block = choose_content(request)
    return {
        "id": "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [block],
        "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 10 * len(request["messages"]), "output_tokens": 7},
    }


def events_of(reply: Json) -> Iterator[Json]:
    block = reply["content"][0]
    usage = {**reply["usage"], "output_tokens": 1}
    opening: Json = {**reply, "content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": opening}
    empty: Json
    if block["type"] == "text":
        empty, kind, field, whole = {**block, "text": ""}, "text_delta", "text", block["text"]
    else:
        empty, kind, field = {**block, "input": {}}, "input_json_delta", "partial_json"
        whole = json.dumps(block["input"])
    yield {"type": "content_block_start", "index": 0, "content_block": empty}
    for start in range(0, len(whole), 16):
        delta = {"type": kind, field: whole[start:start + 16]}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": reply["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": reply["usage"]["output_tokens"]},
    }
    yield {"type": "message_stop"}


class ScriptedProvider(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.answer_messages(self.rfile.read(int(self.headers.get("Content-Length", "0"))))

    def answer_messages(self, body: bytes) -> None:
        bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.headers.get("x-api-key", bearer) != os.environ["SCRIPTED_KEY"]:
            error = {"type": "authentication_error", "message": "invalid x-api-key"}
            self.send_json(401, {"type": "error", "error": error})
            return
        request = json.loads(body)
        if not request.get("stream"):
            self.send_json(200, make_reply(request))
            return
        self.start_stream("text/event-stream")
        for event in events_of(make_reply(request)):
            self.send_event(event)
        self.send_chunk(b"")

    def send_json(self, status: int, value: Json) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def start_stream(self, content_type: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def send_event(self, event: Json) -> None:
        self.send_chunk(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def send_chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the demonstration's output to what it is about."""


def with_tls(server: ThreadingHTTPServer, certificate: str, key: str) -> ThreadingHTTPServer:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(
        server.socket, server_side=True, do_handshake_on_connect=False
    )
    return server


def main() -> None:
    server = with_tls(ThreadingHTTPServer(("127.0.0.1", 443), ScriptedProvider), *sys.argv[1:3])
    print("ready", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
