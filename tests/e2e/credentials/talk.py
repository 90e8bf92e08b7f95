"""Sends $TOKEN over a WebSocket to /$1: as text in two fragments around a ping, and as binary.

Prints the two replies. With a second argument, it then makes that file and waits for the end.
"""

import os
import socket
import ssl
import sys
from pathlib import Path


def frame(first, payload):
    mask = os.urandom(4)
    masked = bytes(byte ^ mask[i % 4] for i, byte in enumerate(payload))
    return bytes([first, 0x80 | len(payload)]) + mask + masked


token = os.environb[b"TOKEN"]
connection = ssl.create_default_context().wrap_socket(
    socket.create_connection(("api.example", 443)), server_hostname="api.example"
)
connection.sendall(
    b"GET /%s HTTP/1.1\r\nHost: api.example\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
    % sys.argv[1].encode()
)
reply = connection.makefile("rb")
if b" 101 " not in (status := reply.readline()):
    sys.exit(status.decode())
while reply.readline().strip():
    pass
connection.sendall(frame(0x01, b"login " + token[:20]) + frame(0x89, b"") + frame(0x80, token[20:]))
connection.sendall(frame(0x82, token))
for _ in range(2):
    print(reply.read(reply.read(2)[1]).decode(), flush=True)
if sys.argv[2:]:
    Path(sys.argv[2]).touch()
    reply.read()
