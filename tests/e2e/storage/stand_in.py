"""A stand-in for S3, for tests that run without MinIO. It keeps whole objects, in memory.

A request needs a SigV4 signature, in a header or in its query, by the secret in $KEY. The
signature must be in date and must cover the host and every x-amz-* header.

The words in RULES_FILE, which is read at each request, make it stricter:
  no-list      As AWS without s3:ListBucket: a listing is 403, and so is a missing object.
  one-a-second As R2 and GCS: a second write to a key within a second is 429.
  no-put       Every PUT is 403.
  hang         No request is answered while this rule lasts.

Usage: stand_in.py CERTIFICATES_FOLDER KEY_ID RULES_FILE
"""

import hashlib
import hmac
import os
import re
import socketserver
import ssl
import sys
import time
from datetime import datetime
from functools import partial
from html import escape
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, quote, quote_plus, unquote

CERTIFICATES, KEY_ID, RULES = sys.argv[1:]
MAX_SKEW = 15 * 60
MAX_LIFETIME = 7 * 24 * 3600
UNSIGNED = "UNSIGNED-PAYLOAD"
OBJECTS = {}
WRITTEN_AT = {}


def rules():
    return Path(RULES).read_text().split() if os.path.exists(RULES) else []


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def signature_of(canonical_request, date, scope):
    key = ("AWS4" + os.environ["KEY"]).encode()
    text = "\n".join(("AWS4-HMAC-SHA256", date, scope, sha256(canonical_request.encode())))
    for part in (*scope.split("/"), text):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


class Bucket(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def claim(self, query):
        """What the request says of its signature, under the names of a presigned URL."""
        if "Authorization" not in self.headers:
            fields = {name.removeprefix("X-Amz-"): value for name, value in query}
            return {**fields, "Payload": UNSIGNED}
        algorithm, _, fields = self.headers["Authorization"].partition(" ")
        return {"Algorithm": algorithm, "Date": self.headers["x-amz-date"], "Expires": MAX_SKEW,
                "Payload": self.headers["x-amz-content-sha256"],
                **dict(re.findall(r"(\w+)=([^, ]+)", fields))}

    def is_signed(self, path, query, body):
        claim = self.claim(query)
        signed = claim["SignedHeaders"].split(";")
        needed = {name for name in map(str.lower, self.headers) if name.startswith("x-amz-")}
        age = time.time() - datetime.strptime(claim["Date"], "%Y%m%dT%H%M%S%z").timestamp()
        scope = claim["Date"][:8] + "/us-east-1/s3/aws4_request"
        pairs = sorted((quote(name, safe=""), quote(value, safe=""))
                       for name, value in query if name != "X-Amz-Signature")
        canonical_request = "\n".join((
            self.command, quote(path), "&".join(map("=".join, pairs)),
            "".join(f"{name}:{self.headers[name]}\n" for name in signed),
            claim["SignedHeaders"], claim["Payload"]))
        return (claim["Algorithm"] == "AWS4-HMAC-SHA256"
                and claim["Credential"] == f"{KEY_ID}/{scope}"
                and -MAX_SKEW < age < int(claim["Expires"]) <= MAX_LIFETIME
                and needed | {"host"} <= set(signed)
                and claim["Payload"] in (UNSIGNED, sha256(body))
                and claim["Signature"] == signature_of(canonical_request, claim["Date"], scope))

    def is_forbidden(self, path, query):
        if self.command == "GET":
            return "no-list" in rules() and ("list-type=2" in query or path not in OBJECTS)
        return self.command == "PUT" and "no-put" in rules()

    def is_too_soon(self, path):
        if self.command == "GET" or "one-a-second" not in rules():
            return False
        if time.monotonic() < WRITTEN_AT.get(path, float("-inf")) + 1:
            return True
        WRITTEN_AT[path] = time.monotonic()
        return False

    def answer(self):
        while "hang" in rules():
            time.sleep(0.1)
        path, _, query = self.path.partition("?")
        path = unquote(path)
        body = self.rfile.read(int(self.headers.get("Content-Length", "0")))
        try:
            allowed = self.is_signed(path, parse_qsl(query, keep_blank_values=True), body)
        except (KeyError, TypeError, ValueError):
            allowed = False
        if not allowed or self.is_forbidden(path, query):
            self.refuse(403, "AccessDenied")
        elif self.is_too_soon(path):
            self.refuse(429, "TooManyRequests")
        elif self.command == "PUT" and "x-amz-copy-source" in self.headers:
            OBJECTS[path] = OBJECTS[unquote(self.headers["x-amz-copy-source"])]
            self.reply(200, b"<CopyObjectResult></CopyObjectResult>")
        elif self.command == "PUT":
            OBJECTS[path] = body
            self.reply(200)
        elif self.command == "DELETE":
            OBJECTS.pop(path, None)
            self.reply(204)
        elif "list-type=2" in query:
            self.send_list(path.rstrip("/") + "/", dict(parse_qsl(query)))
        elif path in OBJECTS:
            self.send_object(OBJECTS[path])
        else:
            self.refuse(404, "NoSuchKey")

    do_GET = do_PUT = do_DELETE = answer

    def send_list(self, bucket, query):
        """Its pages are short, so that a client must ask for the next."""
        keys = sorted(path.removeprefix(bucket) for path in list(OBJECTS)
                      if path.startswith(bucket + query.get("prefix", "")))
        keys = [key for key in keys if key > query.get("start-after", "")]
        size = int(query.get("max-keys", 3))
        spell = partial(quote_plus, safe="/") if query.get("encoding-type") == "url" else escape
        page = "".join(f"<Contents><Key>{spell(key)}</Key></Contents>" for key in keys[:size])
        more = "true" if len(keys) > size else "false"
        text = f"<ListBucketResult><IsTruncated>{more}</IsTruncated>{page}</ListBucketResult>"
        self.reply(200, text.encode())

    def send_object(self, data):
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if not wanted:
            self.reply(200, data)
            return
        first, last = int(wanted[1]), min(int(wanted[2]), len(data) - 1)
        self.reply(206, data[first:last + 1],
                   [("Content-Range", f"bytes {first}-{last}/{len(data)}")])

    def refuse(self, status, code):
        self.reply(status, f"<Error><Code>{code}</Code></Error>".encode())

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        if status != 204:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{CERTIFICATES}/public.crt", f"{CERTIFICATES}/private.key")
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 9000), Bucket)
    server.socket = context.wrap_socket(server.socket, server_side=True,
                                        do_handshake_on_connect=False)
    server.serve_forever()


main()
