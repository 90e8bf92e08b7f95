"""Opens 300 connections before it shows a key on any, and prints how many are answered."""
import socket

REQUEST = b"GET /v2/sandboxes HTTP/1.1\r\nHost: e2b\r\nX-API-Key: made-up-app\r\n\r\n"

held = [socket.create_connection(("127.0.0.1", 7480), 60) for _ in range(300)]
for connection in held:
    connection.sendall(REQUEST)
print(sum(connection.recv(100).startswith(b"HTTP/1.1 200") for connection in held))
