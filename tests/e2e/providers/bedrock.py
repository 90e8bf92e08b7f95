"""A stand-in for Amazon Bedrock, which follows server.py's script.

It takes $KEY as an API key, or as the secret of a signature. "LEAK" gets that key back, and
"THROTTLE" gets an exception in the middle of the stream. "HOLD" stops after the first event until
there is a file `go`.
"""

import base64
import hashlib
import hmac
import json
import os
import re
import struct
import time
import zlib
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import server
from apis import Anthropic, Tokens
from scripted_provider import with_tls
from strict import Rejected

KEY = os.environ["KEY"]
SIGNED = (r"AWS4-HMAC-SHA256 Credential=AKIAMADEUPFORTHETEST/(\d{8}/us-east-1/bedrock/aws4_request)"
          r", ?SignedHeaders=([^,]+), ?Signature=(\w+)")
MAX_BODY = 25_000_000


def frame(kind, name, payload):
    fields = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    headers = b"".join(bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value))
                       + value.encode() for key, value in fields.items())
    body = json.dumps(payload).encode()
    made = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    made += struct.pack(">I", zlib.crc32(made)) + headers + body
    return made + struct.pack(">I", zlib.crc32(made))


def claude_on_bedrock(request, model):
    for member in ("model", "stream"):
        if member in request:
            raise Rejected(f"extraneous key [{member}] is not permitted")
    if request.pop("anthropic_version", None) != "bedrock-2023-05-31":
        raise Rejected("anthropic_version: Field required")
    request.pop("anthropic_beta", None)
    request["model"] = model.rpartition("anthropic.")[2]
    return Anthropic(request, "")


class Bedrock(server.Providers):
    def is_authorized(self, url, body):
        given = self.headers.get("Authorization", "")
        if not (signed := re.fullmatch(SIGNED, given)):
            return given == f"Bearer {KEY}"
        scope, names, signature = signed.groups()
        query = sorted(f"{quote(k, safe='')}={quote(v, safe='')}" for k, v in parse_qsl(url.query))
        lines = "".join(f"{name}:{' '.join(self.headers[name].split())}\n"
                        for name in names.split(";"))
        request = "\n".join([self.command, quote(url.path), "&".join(query), lines, names,
                             hashlib.sha256(body).hexdigest()])
        text = "\n".join(["AWS4-HMAC-SHA256", self.headers["X-Amz-Date"], scope,
                          hashlib.sha256(request.encode()).hexdigest()])
        key = f"AWS4{KEY}".encode()
        for part in [*scope.split("/"), text]:
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex() == signature

    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", "0")))
        self.entry = {"target": self.path, "has_key": KEY.encode() in body}
        call = re.fullmatch(r"/model/([^/]+)/(invoke(-with-response-stream)?|count-tokens)",
                            url.path)
        if not self.is_authorized(url, body):
            self.fail(403, "AccessDeniedException", "wrong key or signature")
        elif url.path == "/inference-profiles":
            self.record(200)
            self.send_json(200, {"inferenceProfileSummaries": []})
        elif not call:
            self.fail(404, "UnknownOperationException", "no such route")
        elif call[2] == "count-tokens":
            self.record(200)
            self.send_json(200, {"inputTokens": 7})
        elif len(body) > MAX_BODY:
            self.fail(400, "ValidationException", "the body is too long")
        else:
            try:
                self.invoke(json.loads(body), unquote(call[1]), streams=bool(call[3]))
            except Rejected as rejected:
                self.fail(400, "ValidationException", str(rejected))

    do_GET = do_POST = answer

    def invoke(self, request, model, streams):
        api = claude_on_bedrock(request, model)
        move = server.choose_move(api, request)
        move.text = move.text[:200].replace("LEAK", KEY)
        tokens = Tokens(*(base + move.number for base in (1000, 4000, 100, 300)))
        reply = api.reply(move, tokens)
        self.record(200, tokens=vars(tokens))
        if not streams:
            self.send_json(200, reply)
            return
        self.start_stream("application/vnd.amazon.eventstream")
        for event in api.events(reply):
            data = event.partition("data: ")[2].strip().encode()
            chunk = frame("event", "chunk", {"bytes": base64.b64encode(data).decode(), "p": "abc"})
            self.send_chunk(chunk[:5])
            self.send_chunk(chunk[5:])
            while "HOLD" in move.text and not (server.SCRATCH / "go").exists():
                time.sleep(0.02)
            if "THROTTLE" in move.text:
                self.send_chunk(frame("exception", "throttlingException", {"message": "Slow down"}))
                break
        self.send_chunk(b"")

    def fail(self, status, name, message):
        self.record(status, why=message)
        body = json.dumps({"message": message}).encode()
        self.send_response(status)
        self.send_header("x-amzn-ErrorType", name)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


listener = server.Server(("", 443), Bedrock)
with_tls(listener, str(server.SCRATCH / "leaf.pem"), str(server.SCRATCH / "key.pem"))
print("ready", flush=True)
listener.serve_forever()
