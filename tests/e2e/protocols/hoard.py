"""Holds all the connections that a jail may have, and prints what the last and further ones get.

It makes the file `full` when it has, and keeps them until the file `go` is there.
"""

import resource
import socket
import subprocess
import time
from pathlib import Path

resource.setrlimit(resource.RLIMIT_NOFILE, (2000, 2000))
address = socket.gethostbyname("allowed.example"), 80
held = [socket.create_connection(address) for _ in range(1023)]
for _ in range(2):
    held.append(socket.create_connection(address))
    held[-1].sendall(b"GET / HTTP/1.1\r\nHost: allowed.example\r\n\r\n")
    print(held[-1].recv(12).decode(), flush=True)
subprocess.run(["curl", "-sSi", "-o", "refusal", "https://allowed.example/"], check=False)
Path("full").touch()
for _ in range(6000):
    if Path("go").exists():
        break
    time.sleep(0.02)
