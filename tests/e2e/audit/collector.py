"""An HTTP collector on loopback. It answers 503 while the file `down` exists."""

import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SCRATCH = Path(os.environ["SCRATCH"])


class Collector(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        allowed = self.headers["Authorization"] == "Bearer made-up-token"
        accepted = allowed and not (SCRATCH / "down").exists()
        with open(SCRATCH / ("collected" if accepted else "turned_away"), "ab") as file:
            file.write(body)
        self.send_response(204 if accepted else 503)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", 8099), Collector).serve_forever()
