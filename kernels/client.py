"""Carries out one request of the daemon's.

Its first line of output is the verdict: `{"reply": ...}`, or `{"fault": ..., "message": ...}`.
A cell's messages follow. Ending this process interrupts the cell.
"""

from __future__ import annotations

import json
import select
import socket
import sys
from contextlib import suppress

from . import contexts
from .contexts import Context
from .lines import Cutter, Message, Refusal, encode, lost

# HTTP clients give up on a reply that is silent for some minutes.
KEEPALIVE_SECONDS = 30


def say(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


def start(context: Context, parcel: Message) -> None:
    from . import keeper  # most requests do without, and each pays for what it compiles

    context.keeper = keeper.start(context, parcel)
    context.save()


def create(parcel: Message) -> Message:
    context = contexts.make(parcel["language"], parcel["cwd"] or ".")
    start(context, parcel)
    return context.describe()


def list_all(parcel: Message) -> list[Message]:
    from shutil import which

    defaults = ["python", "javascript"] if which("node") else ["python"]
    return [contexts.find(name).describe() for name in dict.fromkeys(defaults + contexts.names())]


def restart(parcel: Message) -> Message:
    context = contexts.find(parcel["context"])
    context.stop()
    start(context, parcel)
    return context.describe()


def remove(parcel: Message) -> Message:
    context = contexts.find(parcel["context"])
    context.stop()
    context.forget()
    return context.describe()


def relay(connection: socket.socket) -> Message | None:
    """Passes on a cell's messages. Returns the error, if its interpreter died."""
    cutter = Cutter()
    while True:
        if not select.select([connection], [], [], KEEPALIVE_SECONDS)[0]:
            say(encode({"type": "keepalive"}))
            continue
        piece = connection.recv(1 << 20)
        if not piece:
            raise ConnectionResetError
        for line in cutter.add(piece):
            message: Message = json.loads(line)
            if message["type"] == "lost":
                return lost(message["cause"])
            say(line)
            if message["type"] == "end_of_execution":
                return None


def report_loss(name: str, keeper: int, loss: Message) -> None:
    say(encode(loss))
    with contexts.locked(), suppress(Refusal):
        context = contexts.find(name)
        if context.keeper == keeper:
            context.keeper = 0
            context.save()


def run(parcel: Message) -> None:
    with contexts.locked():
        context = contexts.find(parcel["context"])
        connection = context.connect()
        if connection is None and not context.keeper:
            start(context, parcel)
            connection = context.connect()
    say(encode({"reply": context.describe()}))
    if connection is None:
        loss = lost("This cell was not run, because the context had ended: its interpreter died "
                    "or could not be interrupted, or the sandbox was stopped")
    else:
        loss = lost("The context was restarted or removed, or it ended, before this cell finished")
        with connection, suppress(ConnectionError):
            connection.sendall(encode({"code": parcel["code"], "env": parcel["env"]}))
            ending = relay(connection)
            if ending is None:
                return
            loss = ending
    report_loss(context.id, context.keeper, loss)


def main(parcel: Message) -> None:
    actions = {"create": create, "list": list_all, "restart": restart, "remove": remove}
    try:
        if parcel["action"] == "run":
            run(parcel)
            return
        with contexts.locked():
            say(encode({"reply": actions[parcel["action"]](parcel)}))
    except Refusal as refusal:
        say(encode({"fault": refusal.fault, "message": str(refusal)}))
