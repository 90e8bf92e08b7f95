"""A backend for matplotlib that makes each figure a result. It imports nothing until pyplot is."""

from __future__ import annotations

import io
import sys
from importlib import import_module
from types import ModuleType
from typing import Any, Callable

from .lines import Message

BACKEND = "paddock_figures"


class Chooser:
    """Sets the backend as pyplot is imported. MPLBACKEND would reach child processes too."""

    def __init__(self, display: Callable[[object], None]) -> None:
        self.display = display

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name != "matplotlib.pyplot" or BACKEND in sys.modules:
            return
        backend = sys.modules[BACKEND] = ModuleType(BACKEND)
        canvas = import_module("matplotlib.backends.backend_agg").FigureCanvasAgg
        vars(backend).update(FigureCanvas=canvas, show=self.show)
        from .charts import note_boxes

        note_boxes(import_module("matplotlib.axes").Axes)
        matplotlib = import_module("matplotlib")
        # A cell's own choice stays. Reading the setting in the usual way would choose one.
        if dict.get(matplotlib.rcParams, "backend") == dict.get(matplotlib.rcParamsOrig, "backend"):
            matplotlib.rcParams["backend"] = f"module://{BACKEND}"

    def show(self, *_: object, **__: object) -> None:
        pyplot = sys.modules["matplotlib.pyplot"]
        try:
            for number in pyplot.get_fignums():
                self.display(pyplot.figure(number))
        finally:
            pyplot.close("all")


def install(display: Callable[[object], None]) -> None:
    sys.meta_path.insert(0, Chooser(display))


def show_open() -> None:
    """As in a notebook, a cell's figures are shown at its end."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot is not None and pyplot.get_fignums() and BACKEND in pyplot.get_backend():
        sys.modules[BACKEND].show()


def formats(figure: Any) -> Message:
    from .charts import describe

    picture = io.BytesIO()
    figure.savefig(picture, format="png", bbox_inches="tight")
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close(figure)  # or the cell's end would show it again
    return {"image/png": picture.getvalue(), "paddock/chart": describe(figure)}
