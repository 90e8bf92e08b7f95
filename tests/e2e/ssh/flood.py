"""Holds 70 connections to the SSH agent, and prints how many of them are answered."""
import os
import socket

LIST_KEYS = b"\0\0\0\1\x0b"


def is_answered(connection):
    connection.connect(os.environ["SSH_AUTH_SOCK"])
    try:
        connection.send(LIST_KEYS)
        return connection.recv(999) != b""
    except OSError:
        return False


held = [socket.socket(socket.AF_UNIX) for _ in range(70)]
print(sum(map(is_answered, held)))
