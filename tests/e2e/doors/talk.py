"""talk.py serve|call PATH: the two ends of a Unix socket that says hello."""

import socket
import sys

end = socket.socket(socket.AF_UNIX)
if sys.argv[1] == "call":
    end.connect(sys.argv[2])
    print(end.recv(100).decode())
else:
    end.bind(sys.argv[2])
    end.listen()
    for _ in range(1000):
        end.accept()[0].sendall(b"hello")
