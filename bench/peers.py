"""Paddock beside the bare tools."""

import contextlib
import itertools
import json
import subprocess
import time
from collections.abc import Iterator
from functools import partial

import subject
import world
from gauges import cpu_of, elapsed, in_turn, memory_of, report
from subject import Paddock

BWRAP = "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev"
REST = 0.05
CLIENT = ["python3", f"{world.HERE}/tools/client.py"]
IN_JAIL = ["paddock", "exec", "box", "--"]
KIB, MIB = 1 << 10, 1 << 20


def milliseconds(paddock: Paddock, runs: int, command: str) -> float:
    """The kernel clears the last sandbox away in the background, so each run follows a rest."""
    options = f"-N --style none --runs {runs} --export-json ../times".split()
    paddock.run("hyperfine", *options, "--prepare", f"sleep {REST}", command)
    result = (paddock.project.parent / "times").read_text()
    return float(json.loads(result)["results"][0]["median"]) * 1000


def start() -> None:
    for who, uid in (("a user", subject.ORDINARY_USER), ("root", 0)):
        with subject.personal(uid) as paddock:
            paddock.run("paddock", "run", "-n", "probe", "--", "true")
            if '"unenforced":[]' not in paddock.run("paddock", "log", "--json", "probe"):
                who += ", no cgroup"
            ours, theirs = in_turn(
                15,
                partial(milliseconds, paddock, 5, "paddock run --rm -- true"),
                partial(milliseconds, paddock, 5, f"{BWRAP} true"),
            )
        report(f"run --rm -- true, as {who}", "ms", ours, "bubblewrap", theirs)


def pool() -> None:
    numbers = itertools.count()
    with subject.service() as paddock:
        def create_and_exec(path: str, name: str) -> None:
            paddock.call("POST", "/v1/sandboxes", {"name": name, "project": "/"})
            paddock.call("POST", path + "/start", {"command": ["sleep", "infinity"]})
            paddock.call("POST", path + "/exec", {"command": ["true"], "attach": True})

        def is_full() -> bool:
            return bool(json.loads(paddock.call("GET", "/v1/status"))["pool"]["plain"] == 2)

        def gauge() -> float:
            name = f"box{next(numbers)}"
            path = f"/v1/sandboxes/{name}"
            world.wait_until(is_full, "the pool")
            time.sleep(REST)
            took = elapsed(partial(create_and_exec, path, name)) * 1000
            if b'"warm":true' not in paddock.call("GET", path + "/events"):
                raise RuntimeError("the jail did not come from the pool")
            paddock.call("DELETE", path + "?force=1")
            world.wait_until(is_full, "the pool")
            return took

        ours, theirs = in_turn(30, gauge, partial(milliseconds, paddock, 1, f"{BWRAP} true"))
    report("Create and first exec from the warm pool", "ms", ours, "bubblewrap", theirs)


@contextlib.contextmanager
def one_jail() -> Iterator[Paddock]:
    with subject.personal() as paddock:
        paddock.start_jail("box")
        yield paddock


def tunnel() -> None:
    fetch = ["curl", "-fsSp", *["-o", "/dev/null", "http://web.example:8080/large"] * 4]
    with one_jail() as paddock, world.squid() as squid:
        proxied = [*fetch, "-x", f"{world.SQUID}:3128"]
        ours, theirs = in_turn(
            5,
            partial(cpu_of, paddock.pid, partial(paddock.run, *IN_JAIL, *fetch)),
            partial(cpu_of, squid, partial(paddock.run, *proxied)),
        )
    report("Tunnel, CPU per GiB", "s", ours, "squid", theirs)


def load(paddock: Paddock, before: list[str], host: str, count: int) -> None:
    command = f'h2load --h1 -c 32 -n {count} -H "x-api-key: $KEY" https://{host}/small'
    said = paddock.run(*before, "sh", "-c", command)
    if f"{count} 2xx" not in said:
        raise RuntimeError(said)


def request() -> None:
    count = 10_000
    with one_jail() as paddock, world.nginx() as nginx:
        ours, theirs = in_turn(
            5,
            partial(cpu_of, paddock.pid, partial(load, paddock, IN_JAIL, "web.example", count)),
            partial(cpu_of, nginx, partial(load, paddock, [], "nginx.example", count)),
        )
    scale = 1e6 / count
    report("Inspected request, CPU", "us", ours * scale, "nginx", theirs * scale)


def latency() -> None:
    with one_jail() as paddock, world.nginx():
        def gauge(before: list[str], host: str) -> float:
            return float(paddock.run(*before, *CLIENT, "first-event", host, "20"))

        ours, theirs, direct = in_turn(
            9,
            partial(gauge, IN_JAIL, "model.example"),
            partial(gauge, [], "nginx.example"),
            partial(gauge, [], "model.example"),
        )
    report("Latency added to a 400 KB model request", "ms", ours - direct, "nginx", theirs - direct)


def idle_jail() -> None:
    count = 100
    with one_jail() as paddock:
        before = memory_of("paddock")
        sleeper = f"{BWRAP} --die-with-parent sleep 60".split()
        others = [paddock.spawn(sleeper) for _ in range(count)]
        for number in range(count):
            paddock.start_jail(f"box{number}")
        time.sleep(3)
        ours, theirs = memory_of("paddock") - before, memory_of("bwrap")
        for other in others:
            other.kill()
            other.wait()
    report("Memory for an idle jail", "MiB", ours / count / MIB, "bubblewrap", theirs / count / MIB)


@contextlib.contextmanager
def holding(paddock: Paddock, before: list[str], host: str, count: int) -> Iterator[None]:
    """Keeps that many model replies open, each after its first event."""
    command = [*before, *CLIENT, "hold", host, str(count)]
    with paddock.spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        if client.stdout is None or client.stdout.readline() != b"open\n":
            raise RuntimeError("the streams did not open")
        yield


def idle_stream() -> None:
    count = 500
    with one_jail() as paddock, world.nginx():
        def gauge(program: str, before: list[str], host: str) -> float:
            with holding(paddock, before, host, 20):
                first = memory_of(program)
                with holding(paddock, before, host, count):
                    time.sleep(1)
                    return (memory_of(program) - first) / count / KIB

        ours = gauge("paddock-daemon", IN_JAIL, "model.example")
        theirs = gauge("nginx", [], "nginx.example")
    report("Memory for an idle inspected stream", "KiB", ours, "nginx", theirs)
