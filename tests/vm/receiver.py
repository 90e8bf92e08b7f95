"""Answers every request on port 8099, and adds each body that is posted to /tmp/results."""

from http.server import BaseHTTPRequestHandler, HTTPServer


class Receiver(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "8")
        self.end_headers()
        self.wfile.write(b"reached\n")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with open("/tmp/results", "ab") as results:
            results.write(body + b"\n")
        self.do_GET()


HTTPServer(("127.0.0.1", 8099), Receiver).serve_forever()
