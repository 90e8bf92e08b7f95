"""Turns Python's values and exceptions into messages."""

from __future__ import annotations

import base64
import json
import sys
import threading
import traceback
from contextlib import suppress
from typing import Any

from . import figures
from .lines import Message, encode, error

# The daemon takes lines of 32 MiB.
MOST_BYTES = 30 << 20
MOST_TABLE_CELLS = 1_000_000

# By MIME type: the name in a message, which is also in the method `_repr_NAME_`.
NAMES = {
    "text/plain": "text", "text/html": "html", "text/markdown": "markdown", "text/latex": "latex",
    "image/svg+xml": "svg", "image/png": "png", "image/jpeg": "jpeg", "application/pdf": "pdf",
    "application/json": "json", "application/javascript": "javascript",
}
OWN_NAMES = {"paddock/data": "data", "paddock/chart": "chart"}


def leave_out(what: str, why: str) -> None:
    print(f"paddock: this result's {what} is left out: {why}", file=sys.stderr)


def table_formats(table: Any) -> Message:
    if table.size > MOST_TABLE_CELLS:
        leave_out("data", f"the table has over {MOST_TABLE_CELLS} cells")
        return {}
    data = {str(name): [json_value(value) for value in column.astype(object).where(
        column.notna(), None)] for name, column in table.items()}
    if len(data) < len(table.columns):
        leave_out("data", "some columns have the same name")
        return {}
    return {"paddock/data": data}


def json_value(value: Any) -> object:
    """The value itself if JSON has it, and otherwise its text."""
    if hasattr(value, "isoformat"):
        return value.isoformat()
    plain = value.tolist() if hasattr(value, "tolist") else value
    return plain if is_json(plain) else str(value)


def is_json(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return False
    return True


def is_a(value: object, module: str, name: str) -> bool:
    """Without importing the module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def own_formats(value: object) -> Message:
    """What E2B's SDK expects beside the formats that a value offers."""
    if isinstance(value, str):
        return {"text/plain": value}
    if isinstance(value, (list, dict)) and is_json(value):
        return {"application/json": value}
    if is_a(value, "pandas", "DataFrame"):
        return table_formats(value)
    if is_a(value, "matplotlib.figure", "Figure"):
        return figures.formats(value)
    return {}


def offered_formats(value: object) -> Message:
    formats: Message = {"text/plain": repr(value)}
    if isinstance(value, type):
        return formats
    for mime, name in NAMES.items():
        with suppress(AttributeError, NotImplementedError):
            shown = getattr(value, f"_repr_{name}_")()
            content = shown[0] if isinstance(shown, tuple) else shown
            if isinstance(content, (str, bytes, list, dict)):
                formats[mime] = content
    return formats


def is_cell(filename: str) -> bool:
    return filename.startswith(("<cell ", "<ipython-input-"))


class Results:
    def __init__(self, channel: int) -> None:
        self.channel = open(channel, "wb", closefd=False)
        self.lock = threading.Lock()

    def send(self, line: bytes) -> None:
        with self.lock:
            self.channel.write(line)
            self.channel.flush()

    def finish(self) -> None:
        self.send(b"done\n")

    def display(self, *values: object) -> None:
        for value in values:
            self.show(value, is_main=False)

    def show(self, value: object, is_main: bool) -> None:
        self.publish({**offered_formats(value), **own_formats(value)}, is_main)

    def publish(self, formats: Message, is_main: bool) -> None:
        message: Message = {"type": "result", "is_main_result": is_main}
        room = MOST_BYTES
        for mime, content in formats.items():
            name = NAMES.get(mime) or OWN_NAMES.get(mime) or mime
            if isinstance(content, bytes):
                content = base64.b64encode(content).decode()
            try:
                size = len(encode({name: content}))
            except (TypeError, ValueError) as problem:
                leave_out(name, str(problem))
                continue
            if size > room:
                leave_out(name, f"a result has at most {MOST_BYTES >> 20} MiB")
                continue
            room -= size
            message[name] = content
        self.send(encode(message))

    def fail(self, problem: BaseException) -> None:
        frames = problem.__traceback__
        while frames is not None and not is_cell(frames.tb_frame.f_code.co_filename):
            frames = frames.tb_next
        text = "".join(traceback.format_exception(type(problem), problem, frames))
        self.send(encode(error(type(problem).__name__, str(problem), text)))
