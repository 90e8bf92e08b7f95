"""A stand-in for S3 that checks Signature Version 4, in a header or in a query, for the keys in
AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Every object holds "hello".

    s3.py serve          appends each request's key id and outcome to $SCRATCH/requests
    s3.py presign URL    prints that URL, signed for an hour
"""

import calendar
import hashlib
import hmac
import json
import os
import socketserver
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, quote, urlsplit

ALGORITHM = "AWS4-HMAC-SHA256"
DATE_FORM = "%Y%m%dT%H%M%SZ"
UNSIGNED = "UNSIGNED-PAYLOAD"
KEY_ID = os.environ["AWS_ACCESS_KEY_ID"]


def scope_of(date):
    return f"{date[:8]}/us-east-1/s3/aws4_request"


def canonical_query(fields):
    pairs = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in fields.items())
    return "&".join(f"{name}={value}" for name, value in pairs)


def signature_of(path, fields, headers, payload, date):
    lines = "".join(f"{name}:{' '.join(value.split())}\n" for name, value in headers.items())
    request = "\n".join(["GET", path, canonical_query(fields), lines, ";".join(headers), payload])
    digest = hashlib.sha256(request.encode()).hexdigest()
    text = "\n".join([ALGORITHM, date, scope_of(date), digest])
    key = b"AWS4" + os.environ["AWS_SECRET_ACCESS_KEY"].encode()
    for part in [*scope_of(date).split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def presign(url):
    date = time.strftime(DATE_FORM, time.gmtime())
    fields = {
        "X-Amz-Algorithm": ALGORITHM,
        "X-Amz-Credential": f"{KEY_ID}/{scope_of(date)}",
        "X-Amz-Date": date,
        "X-Amz-Expires": "3600",
        "X-Amz-SignedHeaders": "host",
    }
    parts = urlsplit(url)
    signature = signature_of(parts.path, fields, {"host": parts.netloc}, UNSIGNED, date)
    print(f"{url}?{canonical_query(fields)}&X-Amz-Signature={signature}")


class S3(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def claim(self, fields):
        """The parts of the request's signature, under the names that a query has for them."""
        algorithm, _, parts = self.headers.get("Authorization", "").partition(" ")
        if not algorithm:
            parts = {name.removeprefix("X-Amz-"): value for name, value in fields.items()}
            return {**parts, "Payload": UNSIGNED}
        return {
            **dict(part.strip().split("=", 1) for part in parts.split(",")),
            "Algorithm": algorithm,
            "Date": self.headers["X-Amz-Date"],
            "Expires": "900",
            "Payload": self.headers["X-Amz-Content-Sha256"],
        }

    def error_of(self, path, fields, claim):
        if "Signature" not in claim:
            return "AccessDenied"
        key_id, _, scope = claim["Credential"].partition("/")
        if key_id != KEY_ID:
            return "InvalidAccessKeyId"
        if (claim["Algorithm"], scope) != (ALGORITHM, scope_of(claim["Date"])):
            return "AuthorizationHeaderMalformed"
        age = time.time() - calendar.timegm(time.strptime(claim["Date"], DATE_FORM))
        if not -900 <= age <= int(claim["Expires"]):
            return "RequestTimeTooSkewed"
        signed = {name: self.headers[name] for name in sorted(claim["SignedHeaders"].split(";"))}
        required = {"host", *(name for name in map(str.lower, self.headers) if "x-amz-" in name)}
        if not required <= signed.keys():
            return "AccessDenied"
        fields = {name: value for name, value in fields.items() if name != "X-Amz-Signature"}
        expected = signature_of(path, fields, signed, claim["Payload"], claim["Date"])
        return None if claim["Signature"] == expected else "SignatureDoesNotMatch"

    def do_GET(self):
        path, _, query = self.path.partition("?")
        fields = dict(parse_qsl(query, keep_blank_values=True))
        claim = self.claim(fields)
        error = self.error_of(path, fields, claim)
        entry = {"key_id": claim.get("Credential", "").partition("/")[0], "error": error}
        with open(os.environ["SCRATCH"] + "/requests", "a") as log:
            print(json.dumps(entry), file=log)
        body = (f"<Error><Code>{error}</Code></Error>" if error else "hello").encode()
        self.send_response(403 if error else 200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


def serve():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(os.environ["SSL_CERT_FILE"], os.environ["SCRATCH"] + "/key.pem")
    server = socketserver.ThreadingTCPServer(("", 443), S3)
    server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
    print("ready", flush=True)
    server.serve_forever()


{"serve": serve, "presign": presign}[sys.argv[1]](*sys.argv[2:])
