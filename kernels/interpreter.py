"""The process that has a context's variables, as its keeper sees it.

It takes cells on a socket of its own, the channel, and answers there with results and errors and
then `done`, which it also says when it is ready. Its stdout and stderr are plain pipes, so they
serve its children too.
"""

from __future__ import annotations

import codecs
import fcntl
import os
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import suppress

from .lines import Message, Refusal, encode


class Output:
    def __init__(self, name: str) -> None:
        self.name = name
        self.reading, self.writing = os.pipe()
        os.set_blocking(self.reading, False)
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def fileno(self) -> int:
        return self.reading

    def take(self) -> str:
        """All that is in the pipe."""
        try:
            return self.decoder.decode(os.read(self.reading, 1 << 20))
        except BlockingIOError:
            return ""


def command_for(language: str, parcel: Message, channel: int) -> list[str]:
    if language == "javascript":
        return ["node", "-e", parcel["files"]["javascript.js"], str(channel)]
    if language == "bash":
        return ["bash", "-c", parcel["files"]["bash.sh"], "bash", str(channel)]
    return [sys.executable, "-c", parcel["boot"]]


class Interpreter:
    def __init__(self, language: str, cwd: str, parcel: Message) -> None:
        if not os.path.isdir(cwd):
            raise Refusal(f"cannot work in {cwd}: there is no such folder")
        self.language = language
        self.outputs = [Output("stdout"), Output("stderr")]
        self.channel, theirs = socket.socketpair()
        # A script is free to use the low numbers.
        channel = fcntl.fcntl(theirs, fcntl.F_DUPFD, 60)
        theirs.close()
        command = command_for(language, parcel, channel)
        is_python = language == "python"
        try:
            # Python moves to `cwd` after its own imports, which a file there could shadow.
            self.process = subprocess.Popen(
                command, cwd="/" if is_python else cwd, env={**os.environ, "PWD": cwd},
                stdin=subprocess.PIPE, stdout=self.outputs[0].writing,
                stderr=self.outputs[1].writing, pass_fds=[channel], start_new_session=True)
        except FileNotFoundError:
            raise Refusal(f"{language} needs {command[0]}, which is not in this sandbox") from None
        os.close(channel)
        assert self.process.stdin is not None
        with suppress(BrokenPipeError), self.process.stdin as stdin:
            if is_python:
                stdin.write(encode({"files": parcel["files"], "program": "python",
                                    "channel": channel, "cwd": cwd}))

    def submit(self, cell: Message) -> None:
        if self.language == "bash":
            settings = " ".join(shlex.quote(f"{k}={v}") for k, v in cell["env"].items())
            request = f"{settings}\0{cell['code']}\0".encode(errors="replace")
        else:
            request = encode(cell)
        with suppress(ConnectionError):
            self.channel.sendall(request)

    def send_signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def end(self) -> str:
        """Kills it with its children, and says how it had ended."""
        self.send_signal(signal.SIGKILL)
        code = self.process.wait()
        if code >= 0:
            return f"exited with code {code}"
        hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
        return f"was ended by signal {-code} ({signal.strsignal(-code)}){hint}"
