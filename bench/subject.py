"""A daemon of its own for each measurement, with every default guard and the audit log on."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from world import HERE, ending, wait_until

ORDINARY_USER = 4242
DAEMON_USER = 1  # "daemon", which every Debian has
PROFILE = f"""
files.read = ["{HERE}/tools"]
llm.hosts = ["model.example"]
[network]
allow = ["web.example", "web.example:8080", "model.example"]
private = ["127.0.0.0/8"]
[credentials.key]
from = "env:KEY"
env = "KEY"
hosts = ["web.example:443", "model.example"]
header = "x-api-key"
"""


class Paddock:
    def __init__(self, uid: int = 0) -> None:
        self.uid = uid
        self.folder = Path(tempfile.mkdtemp(dir=HERE))
        self.project = self.folder / "home/project"
        self.project.mkdir(parents=True)
        self.socket = self.folder / "state/paddock.sock"
        self.socket.parent.mkdir(mode=0o700)
        (self.folder / "profile.toml").write_text(PROFILE)
        for path in (self.folder, *self.folder.rglob("*")):
            os.chown(path, uid, uid)
        self.environment = {
            **os.environ,
            "HOME": str(self.project.parent),
            "PADDOCK_HOME": str(self.socket.parent),
        }
        self.pid = 0
        self.jails: list[str] = []
        self.connection = http.client.HTTPConnection("paddock")

    def spawn(self, command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
        options = {"user": self.uid, "group": self.uid, **options}
        return subprocess.Popen(command, cwd=self.project, env=self.environment, **options)

    def run(self, *command: str) -> str:
        process = self.spawn(list(command), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, err = process.communicate()
        if process.returncode != 0:
            raise RuntimeError(f"{command}: {err.decode()}")
        return out.decode()

    def start_jail(self, name: str) -> None:
        profile = str(self.folder / "profile.toml")
        self.run("paddock", "run", "-d", "-n", name, "-p", profile, "--", "sleep", "infinity")
        self.jails.append(name)

    def call(self, method: str, path: str, body: object = None) -> bytes:
        self.connection.request(method, path, None if body is None else json.dumps(body).encode())
        response = self.connection.getresponse()
        text = response.read()
        if response.status >= 400:
            raise RuntimeError(f"{method} {path}: {text.decode()}")
        return text

    def connect(self) -> bool:
        self.connection.close()
        self.connection.sock = socket.socket(socket.AF_UNIX)
        return bool(self.connection.sock.connect_ex(str(self.socket)) == 0)

    @contextlib.contextmanager
    def serving(self, *arguments: str) -> Iterator["Paddock"]:
        daemon = self.spawn(["paddock", "daemon", *arguments], stderr=subprocess.DEVNULL)
        with ending(daemon) as self.pid:
            wait_until(self.connect, "the daemon")
            try:
                yield self
            finally:
                for name in self.jails:
                    self.run("paddock", "stop", name)


def personal(uid: int = 0) -> contextlib.AbstractContextManager[Paddock]:
    return Paddock(uid).serving()


@contextlib.contextmanager
def service() -> Iterator[Paddock]:
    """With a warm pool of two."""
    paddock = Paddock(DAEMON_USER)
    launcher, config = paddock.folder / "launcher.sock", paddock.folder / "daemon.toml"
    config.write_text(f"""
daemon.launcher = "{launcher}"
profiles.plain = {{}}
pool.plain = 2
callers.root = {{ user = "0", profiles = ["plain"] }}
""")
    command = ["paddock", "launcher", "--listen", str(launcher), "--user", "daemon"]
    with ending(subprocess.Popen(command)):
        wait_until(launcher.exists, "the launcher")
        with paddock.serving("--config", str(config)):
            yield paddock
        time.sleep(0.5)  # the launcher removes the cgroups of the spares
