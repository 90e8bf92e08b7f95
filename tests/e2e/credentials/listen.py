"""Opens a WebSocket with $TOKEN. Prints the kind of two frames, and whether each is that token."""

import os
import socket
import ssl

token = os.environb[b"TOKEN"]
connection = ssl.create_default_context().wrap_socket(
    socket.create_connection(("api.example", 443)), server_hostname="api.example"
)
connection.sendall(
    b"GET /socket HTTP/1.1\r\nHost: api.example\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Extensions: permessage-deflate\r\nAuthorization: %s\r\n\r\n" % token
)
reply = connection.makefile("rb")
while reply.readline().strip():
    pass
for _ in range(2):
    first, size = reply.read(2)
    print(hex(first), reply.read(size) == token)
