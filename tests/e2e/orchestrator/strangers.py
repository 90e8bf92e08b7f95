"""Holds 257 silent connections to the API, and prints what becomes of them.

Meanwhile it runs its arguments as a command, which connects from another address.
"""
import socket
import subprocess
import sys


def state_of(connection, seconds):
    connection.settimeout(seconds)
    try:
        return connection.recv(1) or "closed"
    except (BlockingIOError, TimeoutError):
        return "open"


held = [socket.create_connection(("127.0.0.1", 7443), 60, ("127.0.0.2", 0)) for _ in range(257)]
print("the 257th is", state_of(held[256], 60))
print("the 256th is", state_of(held[255], 0))
print("another client gets", subprocess.check_output(sys.argv[1:], text=True))
print("in the end, the first is", state_of(held[0], 60))
