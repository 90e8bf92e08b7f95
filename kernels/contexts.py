"""Which contexts there are, and the way to their keepers.

The records are in the home folder. They outlive the jail, so that a context which ended with it
is known to have lost its variables.
"""

from __future__ import annotations

import fcntl
import json
import os
import signal
import socket
import struct
from contextlib import contextmanager, suppress
from typing import Iterator

from .lines import Message, Refusal

FOLDER = os.path.expanduser("~/.local/state/paddock-contexts")
MOST = 64


class Context:
    """An id is `LANGUAGE-RANDOM`, or for the default context of a language its name."""

    def __init__(self, name: str, cwd: str, keeper: int = 0) -> None:
        self.id = name
        self.language = name.partition("-")[0]
        self.cwd = cwd
        self.keeper = keeper  # its process, until a caller has been told that it ended
        self.address = f"\0paddock-context-{name}"

    def describe(self) -> Message:
        return {"id": self.id, "language": self.language, "cwd": self.cwd}

    def save(self) -> None:
        draft = os.path.join(FOLDER, ".draft")
        with open(draft, "w") as file:
            json.dump({"cwd": self.cwd, "keeper": self.keeper}, file)
        os.replace(draft, os.path.join(FOLDER, self.id))

    def forget(self) -> None:
        with suppress(FileNotFoundError):
            os.remove(os.path.join(FOLDER, self.id))

    def connect(self) -> socket.socket | None:
        """A place in the keeper's queue, if there is a keeper."""
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(self.address)
        except ConnectionRefusedError:
            connection.close()
            return None
        return connection

    def stop(self) -> None:
        connection = self.connect()
        if connection is not None:
            with connection, suppress(ConnectionError, ProcessLookupError):
                os.kill(process_at(connection), signal.SIGTERM)
                connection.recv(1)  # until it has gone
        self.keeper = 0


def process_at(connection: socket.socket) -> int:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack("iII", credentials)[0])


@contextmanager
def locked() -> Iterator[None]:
    """Held while records are read or changed, and while keepers start or stop."""
    os.makedirs(FOLDER, exist_ok=True)
    with open(os.path.join(FOLDER, ".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def names() -> list[str]:
    return sorted(name for name in os.listdir(FOLDER) if not name.startswith("."))


def find(name: str) -> Context:
    if name in names():
        with open(os.path.join(FOLDER, name)) as file:
            return Context(name, **json.load(file))
    if "-" in name:
        raise Refusal(f"there is no context {name}", "not-found")
    return Context(name, os.getcwd())


def make(language: str, cwd: str) -> Context:
    if sum("-" in name for name in names()) >= MOST:
        raise Refusal(f"a sandbox has at most {MOST} contexts; remove one first")
    return Context(f"{language}-{os.urandom(8).hex()}", os.path.abspath(cwd))
