"""Messages, each one line of JSON in the shape that E2B's SDK reads."""

from __future__ import annotations

import json
from typing import Any, Dict

Message = Dict[str, Any]


def encode(message: Message) -> bytes:
    # ASCII only, since the SDK decodes each piece that it receives by itself.
    return json.dumps(message, allow_nan=False).encode() + b"\n"


def error(name: str, value: str, traceback: str = "") -> Message:
    return {"type": "error", "name": name, "value": value,
            "traceback": traceback or f"{name}: {value}"}


def lost(cause: str) -> Message:
    return error("ContextLost", f"{cause}. Its variables are gone; the next cell starts afresh.")


class Cutter:
    """Cuts a stream into lines."""

    def __init__(self) -> None:
        self.rest = bytearray()

    def add(self, piece: bytes) -> list[bytes]:
        end = piece.rfind(b"\n") + 1
        if end == 0:
            self.rest += piece
            return []
        whole, self.rest = bytes(self.rest) + piece[:end], bytearray(piece[end:])
        return whole.splitlines(keepends=True)


class Refusal(Exception):
    def __init__(self, message: str, fault: str = "invalid") -> None:
        super().__init__(message)
        self.fault = fault
