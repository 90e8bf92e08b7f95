"""The other host of the end-to-end tests: the scripted provider, and a web server beside it.

Every request is appended to $SCRATCH/requests before it is answered.
"""

import gzip
import hashlib
import json
import os
import socket
import socketserver
import struct
import threading
import time
from http.server import ThreadingHTTPServer
from pathlib import Path

from scripted_provider import ScriptedProvider, events_of, make_reply, with_tls

SCRATCH = Path(os.environ["SCRATCH"])
BLOCK = bytes(range(256)) * 256


def wait_for_file(name):
    for _ in range(6000):
        if (SCRATCH / name).exists():
            return
        time.sleep(0.01)


class Upstream(ScriptedProvider):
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

    def route_redirect(self):
        self.send_body(b"", 302, Location="https://other.example/")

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
        if style == "gzip":
            self.send_body(gzip.compress(text), Content_Encoding="gzip")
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
