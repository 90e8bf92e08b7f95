"""Sandboxes through E2B's unmodified SDK."""

import contextlib
import hashlib
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial

import subject
import world
from gauges import in_turn, report
from peers import BWRAP, REST, milliseconds
from subject import Paddock

PORT, INSTANT_PORT = 7480, 7490  # the proxy for ports takes 7481
AT_ONCE = 200
CONFIG = f"""
e2b.listen = "127.0.0.1:{PORT}"
tokens.bench = {{ sha256 = "{hashlib.sha256(world.KEY.encode()).hexdigest()}", scopes = ["run"] }}
"""


def daemon(uid: int) -> contextlib.AbstractContextManager[Paddock]:
    paddock = Paddock(uid)
    config = paddock.folder / "daemon.toml"
    config.write_text(CONFIG)
    return paddock.serving("--config", str(config))


@contextlib.contextmanager
def client(port: int) -> Iterator[Callable[[int], float]]:
    """Gives the milliseconds that so many sandboxes take together. Any error ends the run."""
    url = f"http://127.0.0.1:{port}"
    variables = {"E2B_API_URL": url, "E2B_SANDBOX_URL": url, "E2B_API_KEY": world.KEY}
    with subprocess.Popen(
        ["node", "sdk.js"],
        env={**os.environ, **variables},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as node:

        def measure(count: int) -> float:
            assert node.stdin and node.stdout
            time.sleep(REST)
            print(count, file=node.stdin, flush=True)
            if line := node.stdout.readline():
                return float(line)
            raise RuntimeError("the SDK has failed")

        yield measure


def first_command() -> None:
    instant = world.start(["node", "instant_e2b.js", str(INSTANT_PORT)], "127.0.0.1", INSTANT_PORT)
    with world.ending(instant):
        for who, uid in (("a user", subject.ORDINARY_USER), ("root", 0)):
            with daemon(uid) as paddock, client(PORT) as real, client(INSTANT_PORT) as idle:
                whole, sdk, theirs = in_turn(
                    50,
                    partial(real, 1),
                    partial(idle, 1),
                    partial(milliseconds, paddock, 1, f"{BWRAP} true"),
                )
            work = f"Create and run, less the SDK's {sdk:.1f}, as {who}"
            report(work, "ms", whole - sdk, "bubblewrap", theirs)


def many_at_once() -> None:
    with daemon(0) as paddock, client(PORT) as real:
        alone = in_turn(10, partial(real, 1))[0]
        together = real(AT_ONCE)
        if json.loads(paddock.call("GET", "/v1/sandboxes"))["sandboxes"]:
            raise RuntimeError("a sandbox has been left")
    report(f"Each of {AT_ONCE} at once", "ms", together / AT_ONCE, "one alone", alone)
