"""The other host of the end-to-end tests: the scripted provider, and a web server beside it.

Every request is appended to $SCRATCH/requests before it is answered.
"""

import base64
import gzip
import hashlib
import json
import os
import random
import socket
import socketserver
import struct
import subprocess
import threading
import time
import zlib
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote

from model_host import ModelHost, wait_for_file
from scripted_provider import ScriptedProvider, events_of, make_reply, with_tls

SCRATCH = Path(os.environ["SCRATCH"])
BLOCK = bytes(range(256)) * 256

CODERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: subprocess.check_output(["brotli", "-c"], input=data),
    "zstd": lambda data: subprocess.check_output(["zstd", "-c"], input=data),
}
TOKENS = {"issued": 0, "lock": threading.Lock()}
BUSY_SINCE = {}


class Upstream(ScriptedProvider, ModelHost):
    def pieces(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
            return
        left = int(self.headers.get("Content-Length", "0"))
        while left and (piece := self.rfile.read(min(left, 65536))):
            left -= len(piece)
            yield piece

    def answer(self):
        route = self.path.split("?")[0].split("/")[1:]
        self.body = b"" if route[0] == "upload" else b"".join(self.pieces())
        if route[0] != "unlogged":
            entry = {
                "method": self.command,
                "target": self.path,
                "headers": {name.lower(): value for name, value in self.headers.items()},
                "body": self.body.decode(errors="replace"),
                "port": self.client_address[1],
            }
            with open(SCRATCH / "requests", "ab", buffering=0) as log:
                log.write(json.dumps(entry).encode() + b"\n")
        if "X-Test" in self.headers:
            self.obey(json.loads(self.headers["X-Test"]))
        else:
            getattr(self, "route_" + route[0], self.hello)(*route[1:])

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def send_body(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": str(len(body)), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True

    def hello(self, *_):
        self.send_body(f"hello from {self.headers['Host']}\n".encode())

    def route_redirect(self, *_):
        self.send_body(b"", 302, Location="https://other.example/")

    def route_moved(self, *_):
        self.send_body(quote(self.path, safe="").encode(), 301, Location=self.path + "/")

    def route_served(self, *parts):
        file = SCRATCH.joinpath("served", *parts)
        self.send_body(*((file.read_bytes(),) if file.is_file() else (b"", 404)))

    def route_download(self, mebibytes):
        blocks = int(mebibytes) * 16
        self.send_body(b"", Content_Length=str(blocks * len(BLOCK)))
        for sent in range(blocks):
            self.wfile.write(BLOCK)
            if sent % 16 == 0:
                with open(SCRATCH / "progress", "a") as progress:
                    progress.write(".")

    def route_upload(self, gate=None):
        if gate:
            wait_for_file(gate)
        digest = hashlib.sha256()
        for piece in self.pieces():
            digest.update(piece)
        self.send_body(digest.hexdigest().encode() + b"  -\n")

    def route_drip(self):
        self.start_stream("text/plain")
        self.send_chunk(b"first\n")
        wait_for_file("go")
        self.send_chunk(b"second\n")
        self.send_chunk(b"")

    def route_cut(self):
        self.start_stream("text/plain")
        self.send_chunk(b"half")
        self.reset()

    def route_echo(self, style):
        """Gives the credential back, as careless error pages do."""
        secret = self.headers["Authorization"]
        text = f"you sent {secret}.\n".encode()
        if style in CODERS:
            self.send_body(CODERS[style](text), Content_Encoding=style)
        elif style == "base64":
            self.send_body(base64.encodebytes(b"x" * 40 + text))
        elif style == "percent":
            self.send_body(quote(text, safe="").replace("-", "%2d").encode())
        elif style == "large":
            self.send_body(BLOCK * 20 + text + BLOCK)
        elif style == "trailer":
            self.start_stream("text/plain")
            self.wfile.write(b"0\r\nX-Seen: " + text.strip() + b"\r\n\r\n")
        elif style == "grpc":
            self.start_stream("application/grpc")
            self.send_chunk(struct.pack(">BI", 0, len(secret) + 4) + secret.encode() + b" sk-")
            wait_for_file("go")
            self.send_chunk(struct.pack(">BI", 1, 2) + b"no")
            self.send_chunk(b"")
        elif style == "cookie":
            self.send_body(b"", Set_Cookie="session=renewed-by-the-server-01; Secure")
        elif style == "truncated":
            self.send_body(gzip.compress(text)[:-9], Content_Encoding="gzip")
        elif style in ("UTF-8", "aws-chunked"):
            self.send_body(text, Content_Encoding=style)
        elif style == "gzip,utf-8":
            self.send_body(gzip.compress(text), Content_Encoding=style)
        elif style == "utf-16":
            self.send_body(text.decode().encode(style), Content_Encoding=style)
        elif style == "unknown":
            self.send_body(text[::-1], Content_Encoding="backwards")
        elif style == "split":
            self.start_stream("text/plain")
            for byte in text:
                self.send_chunk(bytes([byte]))
                time.sleep(0.001)
            self.send_chunk(b"")
        else:
            self.send_body(text, X_Seen=secret)

    def route_stored(self):
        self.send_body(gzip.compress(BLOCK, mtime=0), Content_Encoding="gzip")

    def route_trailers(self):
        self.start_stream("text/plain")
        self.send_chunk(b"body\n")
        self.wfile.write(b"0\r\nX-Sum: 42\r\n\r\n")

    def route_unframed(self):
        self.wfile.write(b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.0 200 OK\r\n\r\nto the end\n")
        self.close_connection = True

    def route_short(self):
        self.send_body(b"half", Content_Length="8")
        self.close_connection = True

    def route_vanish(self, *_):
        self.close_connection = True

    def route_garbled(self, seed, *_):
        """A model's stream that is cut, reset, stalled or damaged somewhere, as the seed has it."""
        chance = random.Random(seed)
        events = events_of(make_reply(json.loads(self.body)))
        stream = "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events)
        head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
        head += "Transfer-Encoding: chunked\r\n"
        whole = f"{head}\r\n{len(stream):x}\r\n{stream}\r\n0\r\n\r\n".encode()
        at = chance.randrange(chance.choice([len(head), len(whole) - 60]))
        fault = chance.choice(["cut", "reset", "stall", "noise", "raw"])
        self.wfile.write(whole[:at])
        self.close_connection = True
        if fault == "reset":
            self.reset()
        elif fault == "stall":
            self.rfile.read()
        elif fault == "noise":
            self.wfile.write(chance.randbytes(8) + whole[at + 8:])
        elif fault == "raw":
            os.write(self.connection.fileno(), chance.randbytes(64))

    def route_status(self, code):
        self.send_body(b"", int(code))

    def route_busy(self, seconds, name):
        """Turns a name's first request away, and notes how much later each other one comes."""
        if name not in BUSY_SINCE:
            BUSY_SINCE[name] = time.monotonic()
            self.send_body(b"", 429, Retry_After=seconds)
            return
        with open(SCRATCH / f"waited-{name}", "a") as waited:
            print(int(time.monotonic() - BUSY_SINCE[name]), file=waited)
        self.hello()

    def route_socket(self):
        """Sends the credential in two fragments around a ping, then waits for the client to go."""
        secret = self.headers["Authorization"].encode()
        self.wfile.write(b"HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
        for first, payload in ((0x01, secret[:30]), (0x89, secret), (0x80, secret[30:])):
            self.wfile.write(bytes([first, len(payload)]) + payload)
        self.rfile.read()

    def route_mirror(self, *_):
        """Notes each short WebSocket message in $SCRATCH/messages, and sends it back."""
        self.wfile.write(b"HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
        message = b""
        while head := self.rfile.read(6):
            masked = self.rfile.read(head[1] & 127)
            if head[0] & 8:
                continue
            message += bytes(byte ^ head[2 + i % 4] for i, byte in enumerate(masked))
            if head[0] & 128:
                with open(SCRATCH / "messages", "ab") as log:
                    log.write(message + b"\n")
                self.wfile.write(bytes([0x81, len(message)]) + message)
                message = b""

    def route_token(self, seconds, silent=None):
        """An OAuth server that takes each refresh token once."""
        if silent and not (SCRATCH / "speak").exists():
            self.rfile.read()
            return
        form = {name: values[0] for name, values in parse_qs(self.body.decode()).items()}
        if form.get("resource", "").endswith("/unknown"):
            self.send_json(400, {"error": "invalid_target"})
            return
        time.sleep(0.2)
        with TOKENS["lock"]:
            valid = TOKENS.get("refresh", os.environ["KEY"])
            if form["grant_type"] == "refresh_token" and form["refresh_token"] != valid:
                self.send_json(400, {"error": "invalid_grant", "error_description": str(form)})
                return
            TOKENS["issued"] += 1
            TOKENS["refresh"] = f"made-up-refresh-token-{TOKENS['issued']}"
            self.send_json(200, {
                "access_token": f"made-up-access-token-{TOKENS['issued']}",
                "refresh_token": TOKENS["refresh"],
                "expires_in": int(seconds),
            })

    def route_v1(self, *rest):
        if rest[-1] == "count_tokens":
            self.send_json(200, {"input_tokens": len(json.loads(self.body)["messages"])})
            return
        if rest != ("messages",):
            self.hello()
            return
        request = json.loads(self.body)
        model = request["model"]
        if model == "overloaded":
            self.send_json(529, {"type": "error", "error": {"type": "overloaded_error"}})
        elif model == "leaky":
            leak = {"type": "text", "text": self.headers["x-api-key"]}
            self.send_json(200, {**make_reply(request), "content": [leak]})
        elif model in ("stalls", "breaks"):
            *events, last = events_of(make_reply(request))
            self.start_stream("text/event-stream")
            for event in events:
                self.send_event(event)
            if model == "breaks":
                self.reset()
                return
            wait_for_file("go")
            self.send_event(last)
            self.send_chunk(b"")
        else:
            self.answer_messages(self.body)


class Greeter(socketserver.StreamRequestHandler):
    """A protocol in which the server speaks first, and answers once the client has finished."""

    def handle(self):
        self.wfile.write(b"welcome\n")
        self.wfile.write(self.rfile.read().upper())


class QuietServer(ThreadingHTTPServer):
    address_family = socket.AF_INET6
    request_queue_size = 128

    def handle_error(self, request, client_address):
        pass

    def server_bind(self):
        socketserver.TCPServer.server_bind(self)


def main():
    pair = str(SCRATCH / "cert.pem"), str(SCRATCH / "key.pem")
    for server in (
        QuietServer(("", 80), Upstream),
        with_tls(QuietServer(("", 443), Upstream), *pair),
        with_tls(QuietServer(("", 8443), Upstream), *pair),
        socketserver.ThreadingTCPServer(("", 5432), Greeter),
    ):
        threading.Thread(target=server.serve_forever).start()
    print("ready", flush=True)


main()
