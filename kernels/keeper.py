"""Keeps one context: runs its clients' cells in turn, and ends when its interpreter does."""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import Any

from .contexts import Context
from .interpreter import Interpreter
from .lines import Cutter, Message, Refusal, encode

# How long an interrupted cell may take to end, before its interpreter is killed.
GRACE_SECONDS = 5
# A child can hold the channel open, so its end alone does not show an interpreter's death.
LOOK_SECONDS = 1


class Died(Exception):
    pass


class Keeper:
    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self.cutter = Cutter()
        self.client: socket.socket | None = None
        self.count = 0

    def tell(self, line: bytes) -> None:
        if self.client is not None:
            with suppress(ConnectionError):
                self.client.sendall(line)

    def pass_output(self) -> None:
        for output in self.interpreter.outputs:
            text = output.take()
            if text:
                self.tell(encode({"type": output.name, "text": text, "timestamp": time.time_ns()}))

    def step(self, watched: socket.socket | None) -> tuple[bool, bool]:
        """Passes on what comes next. Says whether a cell is done, and `watched` readable."""
        channel = self.interpreter.channel
        sources: list[Any] = [channel, *self.interpreter.outputs, *filter(None, [watched])]
        ready = select.select(sources, [], [], LOOK_SECONDS)[0]
        self.pass_output()
        if channel not in ready:
            if self.interpreter.process.poll() is not None:
                raise Died
            return False, watched in ready
        piece = b""
        with suppress(ConnectionError):
            piece = channel.recv(1 << 20)
        if not piece:
            raise Died
        done = False
        for line in self.cutter.add(piece):
            self.pass_output()  # what was printed before this line was sent
            if line == b"done\n":
                done = True
            else:
                self.tell(line)
        return done, watched in ready

    def interrupt(self) -> None:
        # Once a second, since a signal is lost if it comes just before the cell or its wait begins.
        for _ in range(GRACE_SECONDS):
            self.interpreter.send_signal(signal.SIGINT)
            deadline = time.monotonic() + 1
            while time.monotonic() < deadline:
                if self.step(None)[0]:
                    return
        raise Died

    def run_cell(self, client: socket.socket) -> None:
        with client.makefile("rb") as reader:
            request = reader.readline()
        # A client says nothing more, so one that is readable has gone while it waited its turn.
        if not request.endswith(b"\n") or select.select([client], [], [], 0)[0]:
            return
        self.pass_output()
        self.client = client
        self.count += 1
        self.tell(encode({"type": "number_of_executions", "execution_count": self.count}))
        self.interpreter.submit(json.loads(request))
        done = gone = False
        while not done and not gone:
            done, gone = self.step(client)
        if not done:
            self.interrupt()
        self.tell(encode({"type": "end_of_execution"}))
        self.client = None

    def serve(self, listener: socket.socket) -> None:
        try:
            while True:
                if self.step(listener)[1]:
                    client = listener.accept()[0]
                    self.run_cell(client)
                    client.close()
        except Died:
            listener.close()
            cause = f"The context's interpreter {self.interpreter.end()}"
            self.pass_output()
            self.tell(encode({"type": "lost", "cause": cause}))


def ready_interpreter(context: Context, parcel: Message) -> Interpreter:
    interpreter = Interpreter(context.language, context.cwd, parcel)
    if not interpreter.channel.recv(len(b"done\n")):
        said = interpreter.outputs[1].take()[-1000:].strip()
        raise Refusal(f"{context.language} {interpreter.end()} at its start: {said}", "failed")
    return interpreter


def detach(keep: int) -> None:
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nothing, stream)
    os.closerange(3, keep)
    os.closerange(keep + 1, 256)


def keep(context: Context, parcel: Message, verdict: int) -> None:
    detach(verdict)
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(context.address)
        listener.listen(socket.SOMAXCONN)
        interpreter = ready_interpreter(context, parcel)
    except (Refusal, OSError) as problem:
        os.write(verdict, encode({"message": str(problem),
                                  "fault": getattr(problem, "fault", "failed")}))
        return

    def stop(*_: object) -> None:
        interpreter.send_signal(signal.SIGKILL)
        listener.close()
        os._exit(0)

    signal.signal(signal.SIGTERM, stop)
    try:
        os.write(verdict, encode({}))
        os.close(verdict)
        Keeper(interpreter).serve(listener)
    finally:
        stop()


def start(context: Context, parcel: Message) -> int:
    """Returns the keeper's process id, once its interpreter is ready."""
    reading, writing = os.pipe()
    sys.stdout.flush()
    keeper = os.fork()
    if keeper == 0:
        try:
            keep(context, parcel, writing)
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading, "rb") as reader:
        verdict = json.loads(reader.readline() or '{"message": "the context ended at its start"}')
    if verdict:
        raise Refusal(verdict["message"], verdict.get("fault", "failed"))
    return keeper
