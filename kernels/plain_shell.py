"""Runs cells with nothing but Python's own library."""

from __future__ import annotations

import ast
import builtins
import linecache
import sys
from types import ModuleType
from typing import Any

from .awaiting import complete
from .results import Results

IS_COROUTINE = 0x80  # inspect.CO_COROUTINE, without the slow import


class PlainShell:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.count = 0
        # Pickle, and so multiprocessing, looks for a cell's functions there.
        self.module = sys.modules["__main__"] = ModuleType("__main__")
        setattr(builtins, "display", results.display)

    def evaluate(self, tree: Any, name: str, mode: str) -> object:
        code = compile(tree, name, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        value = eval(code, vars(self.module))
        return complete(value) if code.co_flags & IS_COROUTINE else value

    def run(self, source: str) -> None:
        self.count += 1
        name = f"<cell {self.count}>"
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        try:
            tree = ast.parse(source, name)
            last = tree.body[-1] if tree.body else None
            if not isinstance(last, ast.Expr) or source.rstrip().endswith(";"):
                self.evaluate(tree, name, "exec")
                return
            tree.body.pop()
            self.evaluate(tree, name, "exec")
            value = self.evaluate(ast.Expression(last.value), name, "eval")
            if value is not None:
                vars(self.module)["_"] = value
                self.results.show(value, is_main=True)
        except BaseException as problem:
            self.results.fail(problem)
