"""A model's host that reads a request without parsing it, and streams a fixed reply at once.

A request with the header `x-work` gets the scripted reply instead.

Usage: model.py ADDRESS
"""

import json
import sys
from http.server import ThreadingHTTPServer

from scripted_provider import ScriptedProvider, events_of, make_reply, with_tls

REPLY = make_reply({"model": "claude-bench", "messages": [{"role": "user", "content": "hello"}]})


class ModelHost(ScriptedProvider):
    def answer_messages(self, body: bytes) -> None:
        if "x-work" in self.headers:
            self.send_json(200, make_reply(json.loads(body)))
            return
        self.start_stream("text/event-stream")
        for event in events_of(REPLY):
            self.send_event(event)
            if "x-hold" in self.headers:
                self.rfile.read()
                self.close_connection = True
                return
        self.send_chunk(b"")


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request: object, client_address: object) -> None:
        """Clients hang up on purpose."""


if __name__ == "__main__":
    with_tls(Server((sys.argv[1], 443), ModelHost), "cert.pem", "key.pem").serve_forever()
