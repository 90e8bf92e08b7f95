"""Interleaves a user, two agents and a copy on one repository, as a seed decides.

After each undo or apply, every version that the user wrote is still in place, or was named
beforehand and can be had back. What the user did while no tool ran is never taken unasked.
Usage: interleave.py SEED STEPS, in an empty repository.
"""

import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

HOME = Path.home()
PUPPET = Path(__file__).with_name("puppet.py").read_text()
NAMES = ["a", "b", "c", "src/d", "src/e", "build/f"]
dice = random.Random(int(sys.argv[1]))
serial = iter(range(10**6))
seen = Counter()
plainly_the_users = set()  # versions and commits


def run(*command, check=True):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    print("$", *(word[:100] for word in command), "->", done.returncode, done.stdout, done.stderr)
    assert done.returncode == 0 or not check
    return done


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "a wait ran out"
        time.sleep(0.005)


def some_work(who):
    one, other = dice.sample(NAMES, 2)
    tag = f"{who}-{next(serial)}"
    write = f"mkdir -p src build; echo {tag} > {one}"
    return tag, dice.choice([
        write, write, write, f"mkdir -p src build; mv {one} {other}", f"rm -f {one}",
        f"{write}; git add -A; git commit -qm {tag}", f"git commit -q --allow-empty -m {tag}",
        f"git branch {tag}",
    ])


def user_works(is_beside_a_tool=False):
    tag, script = some_work("user")
    run("bash", "-c", script, check=False)
    if not is_beside_a_tool:
        plainly_the_users.add(tag)


def users_work():
    """Where each of the user's versions and commits is."""
    places = {}
    for file in Path().rglob("*"):
        if file.parts[0] != ".git" and file.is_file():
            places.setdefault(file.read_text().strip(), set()).add(str(file))
    for subject in subprocess.check_output(["git", "log", "--all", "--format=%s"]).split():
        places.setdefault(subject.decode(), set()).add(".git")
    return {tag: found for tag, found in places.items() if tag.startswith("user-")}


class Agent:
    def __init__(self, name):
        self.name, self.control, self.count = name, HOME / f"control-{name}", 0
        self.control.mkdir()
        run("paddock", "run", "-d", "-n", name, "-p", "claude", "--write", str(self.control), "--",
            "python3", "-c", PUPPET, str(self.control))
        self.prompt([])

    def prompt(self, commands, meanwhile=None, gate=None):
        self.count += 1
        order = self.control / f"{self.count}.order"
        order.with_suffix(".new").write_text(
            json.dumps({"prompt": f"{self.name} {self.count}", "commands": commands, "gate": gate}))
        order.with_suffix(".new").rename(order)
        if meanwhile:
            meanwhile()
        wait_until(order.with_suffix(".done").exists)
        wait_until(self.has_its_checkpoints)

    def has_its_checkpoints(self):
        def rows(*command):
            listing = subprocess.check_output(["paddock", *command, "--json"], text=True)
            return [json.loads(line) for line in listing.splitlines()]
        turns = next(row["turns"] for row in rows("ls") if row["name"] == self.name)
        return any(row["turn"] == turns and row["kind"] == "turn"
                   for row in rows("checkpoints", self.name))

    def works(self, meanwhile=None):
        _, script = some_work(self.name)
        if not meanwhile:
            return self.prompt([script])
        began, go = (self.control / f"{word}-{next(serial)}" for word in ("began", "go"))

        def in_the_call():
            wait_until(began.exists)
            meanwhile()
            go.touch()
        waiting = f"touch {began}; until [ -e {go} ]; do sleep .005; done"
        self.prompt([f"{script}; {waiting}"], in_the_call)

    def restart(self):
        run("paddock", "resume", "-d", self.name)
        self.prompt([])


def check_undo(agent, *flags):
    before = users_work()
    named = run("paddock", "undo", agent.name, "--dry-run", *flags, check=False)
    done = run("paddock", "undo", agent.name, *flags, check=False)
    assert done.returncode != 125 or re.search("no prompt left|no change|is working", done.stderr)
    after = users_work()
    run("git", "fsck", "--no-dangling")
    seen["refused" if done.returncode else "undone"] += 1
    if done.returncode != 0:
        assert after == before, "a refused undo has changed something"
    lost = [tag for tag in before if tag not in after]
    for tag in lost:
        for place in before[tag]:
            assert re.search(rf"^\w+ +{re.escape(place)}$", named.stdout, re.M), f"{tag}: not named"
        assert tag not in plainly_the_users or "--force" in flags, f"{tag} was taken unasked"
    if lost:
        seen["taken back"] += 1
        way_back = re.search(r"`(paddock undo [^`]*)`", done.stderr)[1]
        run(*way_back.split(), "--force")
        assert users_work() == before, "the way back does not lead to the user's work"


def check_apply():
    name = f"copy{next(serial)}"
    script = "; ".join(some_work("copy")[1] for _ in range(3))
    run("paddock", "run", "-n", name, "-p", str(HOME / "copy.toml"), "--", "bash", "-c",
        f"{script}; true")
    user_works()
    before = users_work()
    flags = dice.choice([[], ["--force"]])
    named = run("paddock", "apply", name, "--dry-run", *flags, check=False)
    done = run("paddock", "apply", name, *flags, check=False)
    assert done.returncode in (0, 1)
    seen["applied"] += done.returncode == 0
    after = users_work()
    for tag in before.keys() - after.keys():
        # It was there when the copy was made, so the copy's first checkpoint has it.
        assert all(place in named.stdout for place in before[tag]), f"{tag}: not named"
        assert f"-{tag}" in run("paddock", "diff", name).stdout, f"{tag} cannot be had back"
    for aside in Path().rglob("*.before-apply*"):
        aside.unlink()


def kill_the_daemon():
    socket = os.environ["PADDOCK_HOME"] + "/paddock.sock"
    pid = json.loads(run("curl", "-s", "--unix-socket", socket, "http://p/v1/status").stdout)["pid"]
    os.kill(pid, 9)
    wait_until(lambda: not Path(f"/proc/{pid}").exists())
    run("paddock", "ls")


def step(one, other):
    flags = dice.choice([[], [], ["--keep"], ["--keep"], ["--force"], [dice.choice(NAMES)]])
    roll = dice.random()
    if roll < 0.25:
        user_works()
    elif roll < 0.5:
        one.works()
    elif roll < 0.57:
        one.works(lambda: user_works(is_beside_a_tool=True))
    elif roll < 0.63:
        one.works(other.works)
    elif roll < 0.8:
        check_undo(one, "--prompt", *flags)
    elif roll < 0.9:
        run("paddock", "stop", "-f", one.name)
        check_undo(one, *flags)
        one.restart()
    elif roll < 0.94:
        kill_the_daemon()
        one.prompt([])
        other.prompt([])
    else:
        check_apply()


(HOME / "copy.toml").write_text('files.mode = "copy"\n')
run("git", "commit", "-q", "--allow-empty", "-m", "root")
for _ in range(4):
    user_works()
agents = [Agent("first"), Agent("second")]
for _ in range(int(sys.argv[2])):
    step(*dice.sample(agents, 2))
assert seen["undone"], seen
print(dict(seen))
