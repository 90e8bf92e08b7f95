"""A Python context's interpreter: IPython where it is installed, and otherwise plain Python."""

from __future__ import annotations

import io
import json
import os
import signal
import sys
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Callable, Iterator, cast

from . import figures
from .lines import Message
from .results import Results


@contextmanager
def variables(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def interruptible() -> Iterator[None]:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        # Children would inherit SIG_IGN.
        signal.signal(signal.SIGINT, lambda *_: None)


def make_shell(results: Results) -> Callable[[str], None]:
    if find_spec("IPython") is not None:
        from .ipython_shell import IPythonShell

        return IPythonShell(results).run
    from .plain_shell import PlainShell

    return PlainShell(results).run


def main(parcel: Message) -> None:
    os.set_inheritable(parcel["channel"], False)
    for stream in (sys.stdout, sys.stderr):
        cast(io.TextIOWrapper, stream).reconfigure(encoding="utf-8", line_buffering=True)
    results = Results(parcel["channel"])
    run = make_shell(results)
    figures.install(results.display)
    os.chdir(parcel["cwd"])
    results.finish()
    interpreter = os.getpid()
    for line in open(parcel["channel"], "rb", closefd=False):
        cell = json.loads(line)
        try:
            with variables(cell["env"]), interruptible():
                run(cell["code"])
                figures.show_open()
        except (Exception, KeyboardInterrupt) as problem:
            results.fail(problem)
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        if os.getpid() != interpreter:
            os._exit(0)  # the cell forked
        results.finish()
