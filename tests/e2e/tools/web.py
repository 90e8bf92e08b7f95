"""The web server that real tools talk to: the files under $SCRATCH/www, and git's own backend.

A file is looked for under www/HOST, then under www/any. Whatever has "private" in its path needs
a token, and so does a push. Any other write is accepted, so only the proxy can refuse one. Each
request is appended to $SCRATCH/requests.
"""

import base64
import json
import os
import socketserver
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

SCRATCH = Path(os.environ["SCRATCH"])
TOKENS = {os.environ["KEY"]: "brokered", "a-token-that-the-jail-holds": "held"}


class Web(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", "0")))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def token(self):
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            value = base64.b64decode(value).decode().partition(":")[2]
        return TOKENS.get(value, "unknown" if value else "none")

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in [("Content-Length", len(body)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def answer(self):
        body = self.read_body()
        host = self.headers["Host"]
        path, _, query = self.path.partition("?")
        entry = {"method": self.command, "host": host, "target": self.path}
        entry.update(token=self.token(), size=len(body))
        with open(SCRATCH / "requests", "ab", buffering=0) as log:
            log.write(json.dumps(entry).encode() + b"\n")
        root = SCRATCH / "www" / host
        if not root.is_dir():
            root = SCRATCH / "www" / "any"
        guarded = "private" in path or "git-receive-pack" in self.path
        if guarded and self.token() not in TOKENS.values():
            self.reply(401, headers=[("WWW-Authenticate", 'Basic realm="test"')])
        elif path == "/hello":
            self.reply(200, b"hello\n")
        elif ".git/" in path:
            self.answer_git(root, path, query, body)
        elif self.command in ("GET", "HEAD"):
            self.answer_file(root / path[1:], host)
        else:
            self.reply(200, b"{}", [("Content-Type", "application/json")])

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def answer_file(self, file, host):
        """The path is not decoded, so a name with %2f is found only if it arrives as that."""
        kind = "application/octet-stream"
        if file.is_dir():
            file, kind = file / "index.html", "text/html"
        if not file.is_file():
            self.reply(404)
            return
        content = file.read_bytes().replace(b"@HOST@", host.encode())
        self.reply(200, content, [("Content-Type", kind)])

    def answer_git(self, root, path, query, body):
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        # Git serves only repositories that are its user's.
        owner = SCRATCH.stat().st_uid
        output = subprocess.run(
            ["git", "http-backend"], input=body, env=environment, stdout=subprocess.PIPE, user=owner
        ).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        headers.pop("Content-Length", None)
        self.reply(int(headers.pop("Status", "200")[:3]), content, headers.items())


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients hang up as they please."""


def main():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(SCRATCH / "leaf.pem", SCRATCH / "key.pem")
    plain, secure = Server(("", 80), Web), Server(("", 443), Web)
    secure.socket = context.wrap_socket(secure.socket, True, do_handshake_on_connect=False)
    for server in (plain, secure):
        threading.Thread(target=server.serve_forever).start()
    print("ready", flush=True)


main()
