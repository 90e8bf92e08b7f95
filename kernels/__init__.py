"""The programs that run cells of code inside a jail. They ship in the binary.

Each request starts `client`, which talks to the `keeper` of one context. A keeper outlives
its clients and the daemon, and holds the interpreter that has the context's variables.

No file of this package is in the jail: `python3 -c` reads one line of JSON, the parcel, and runs
this file, which then imports the others from the parcel. All of it runs on Python 3.8.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

PACKAGE = "paddock_kernels"


class Importer:
    def __init__(self, files: dict[str, str]) -> None:
        self.files = files

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != PACKAGE:
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=name == PACKAGE)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__.partition(".")[2]
        if name:
            exec(compile(self.files[name + ".py"], f"<paddock {name}>", "exec"), vars(module))


def boot(parcel: dict[str, Any]) -> None:
    sys.meta_path.insert(0, Importer(parcel["files"]))
    import_module(f"{PACKAGE}.{parcel['program']}").main(parcel)


if __name__ == "__main__":
    boot(globals()["parcel"])
