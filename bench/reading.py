"""How long the dashboard takes to open a long run, in Chromium."""

import os
import subprocess

import world
from peers import CLIENT, IN_JAIL, one_jail

TURNS = 1000


def long_run() -> None:
    with one_jail() as paddock:
        paddock.environment["AGENTS"] = os.environ["NODE_PATH"]
        paddock.run(*IN_JAIL, *CLIENT, "work", "model.example", str(TURNS))
        server = paddock.spawn(["paddock", "ui", "--no-open"], stdout=subprocess.PIPE)
        with world.ending(server):
            assert server.stdout
            link = server.stdout.readline().decode().strip()
            view = ["A run of 1,000 turns", "sandboxes/box", f'[data-turn="{TURNS}"]']
            script = f"{world.HERE}/dashboard.mjs"
            print(paddock.run("node", script, link, *view, "paddock", "history", "box"), end="")
