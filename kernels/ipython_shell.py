"""Runs cells in IPython, the shell of Jupyter's kernel, with its magics and displays."""

from __future__ import annotations

import os
import subprocess
from importlib import import_module
from typing import Any

from .awaiting import complete
from .lines import Message
from .results import Results, own_formats


class IPythonShell:
    def __init__(self, results: Results) -> None:
        self.results = results
        config = import_module("traitlets.config").Config()
        config.HistoryManager.enabled = False
        config.InteractiveShell.colors = "nocolor"
        shell = import_module("IPython.core.interactiveshell").InteractiveShell.instance(
            config=config)
        self.shell = shell
        self.ipython_formats = shell.display_formatter.format
        shell.display_formatter.format = self.formats
        shell.display_pub.publish = self.display
        shell.displayhook.write_output_prompt = lambda: None
        shell.displayhook.write_format_data = self.show_value
        shell.displayhook.finish_displayhook = lambda: None
        shell.showtraceback = shell.showsyntaxerror = lambda *_, **__: None
        shell.loop_runner = complete
        shell.system = self.system
        shell.enable_gui = lambda gui=None: None
        # `%matplotlib inline` asks for what happens anyway.
        shell.enable_matplotlib = lambda gui=None: (gui, "inline")

    def formats(self, value: object, *rest: Any, **options: Any) -> tuple[Message, Message]:
        formats, metadata = self.ipython_formats(value, *rest, **options)
        return {**formats, **own_formats(value)}, metadata

    def display(self, data: Message, *_: object, **__: object) -> None:
        self.results.publish(data, is_main=False)

    def show_value(self, data: Message, *_: object) -> None:
        self.results.publish(data, is_main=True)

    def system(self, command: str) -> None:
        """`!command`, without the terminal that would merge its two streams."""
        self.shell.user_ns["_exit_code"] = subprocess.call(
            self.shell.var_expand(command, depth=1), shell=True,
            executable="/bin/bash" if os.path.exists("/bin/bash") else None)

    def run(self, source: str) -> None:
        outcome = self.shell.run_cell(source, store_history=True)
        for problem in (outcome.error_before_exec, outcome.error_in_exec):
            if problem is not None:
                self.results.fail(problem)
