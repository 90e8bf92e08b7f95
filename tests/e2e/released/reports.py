"""Keeps what a release reports, and holds a later one to it.

record PADDOCK_ARGUMENTS...   prints the command after "$ ", and then what it printed
check FILE                    runs the commands of such a file, and prints each difference
"""

import datetime
import difflib
import json
import shlex
import subprocess
import sys
from pathlib import Path

PROMPT = "$ paddock "
# These depend on the day, or on whether the daemon has signed since it started.
PASSING = {"today", "heads", "unsigned_events"}


def run(arguments):
    return subprocess.run(["paddock", *arguments], check=True, stdout=subprocess.PIPE,
                          text=True).stdout.splitlines()


def lasting(row):
    """The row without what will be different on another day. The life itself was years ago."""
    today = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT")
    return {key: value for key, value in row.items()
            if key not in PASSING and not str(value).startswith(today)}


def record(*arguments):
    print(PROMPT + shlex.join(arguments))
    for line in run(arguments):
        print(json.dumps(lasting(json.loads(line)), separators=(",", ":"))
              if "--json" in arguments else line)


def without_additions(now, then):
    """A later release may add fields, and nothing else."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_additions(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list):
        return [*map(without_additions, now, then), *now[len(then):]]
    return now


def check(file):
    sections = ("\n" + Path(file).read_text()).split("\n" + PROMPT)[1:]
    if not sections:
        sys.exit(f"{file} has no command")
    for section in sections:
        command, *then = section.splitlines()
        now = run(shlex.split(command))
        if "--json" in command:
            rows = [json.loads(line) for line in then]
            now = [json.dumps(row) for row in without_additions([*map(json.loads, now)], rows)]
            then = [json.dumps(row) for row in rows]
        for line in difflib.unified_diff(then, now, command, "today", n=0, lineterm=""):
            print(line)


{"record": record, "check": check}[sys.argv[1]](*sys.argv[2:])
