"""Reads the data of line, scatter, bar, box and pie charts out of a matplotlib figure."""

from __future__ import annotations

import functools
import math
import re
from importlib import import_module
from typing import Any, Iterable

from .lines import Message

BOXES = "paddock_boxes"


def finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def kinds(artists: Iterable[object]) -> set[str]:
    return {type(artist).__name__ for artist in artists}


def converter_of(axis: Any) -> str:
    return type(axis.get_converter() if hasattr(axis, "get_converter") else axis.converter).__name__


def scale_of(axis: Any) -> str:
    name = converter_of(axis)
    if "Date" in name or "Period" in name:
        return "datetime"
    return "categorical" if "Category" in name else str(axis.get_scale())


def tick_labels(axis: Any) -> list[str]:
    return [label.get_text() for label in axis.get_ticklabels()]


def values_on(axis: Any, numbers: Iterable[float]) -> list[object]:
    """Positions on an axis as the numbers, dates or categories that they stand for."""
    scale = scale_of(axis)
    formatter = axis.get_major_formatter()

    def value(number: float) -> object:
        if not math.isfinite(number):
            return None
        if converter_of(axis) == "PeriodConverter":
            period = import_module("pandas").Period(ordinal=int(number), freq=axis.axes.freq)
            return period.start_time.isoformat()
        if scale == "datetime":
            return import_module("matplotlib.dates").num2date(number).isoformat()
        return formatter(number) if scale == "categorical" else number

    return [value(float(number)) for number in numbers]


def label_of(artist: Any, index: int) -> str:
    label = str(artist.get_label() or "_")
    return f"Group {index}" if label.startswith("_") else label


def axis_titles(axes: Any) -> Message:
    titles: Message = {}
    for name, label in (("x", axes.get_xlabel()), ("y", axes.get_ylabel())):
        unit = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", label)
        titles[f"{name}_label"] = label or None
        titles[f"{name}_unit"] = unit[1] if unit else None
    return titles


def point_chart(axes: Any, kind: str, series: list[tuple[Any, Any]]) -> Message:
    chart: Message = {"type": kind, **axis_titles(axes), "elements": [
        {"label": label_of(artist, index),
         "points": list(zip(values_on(axes.xaxis, points[:, 0]),
                            values_on(axes.yaxis, points[:, 1])))}
        for index, (artist, points) in enumerate(series)]}
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        chart[f"{name}_scale"] = scale_of(axis)
        chart[f"{name}_ticks"] = values_on(axis, axis.get_ticklocs())
        chart[f"{name}_tick_labels"] = tick_labels(axis)
    return chart


def labels_near(axis: Any, places: list[float]) -> list[str]:
    """What bars or boxes stand for: the nearest names, or on an axis of numbers their places."""
    names = tick_labels(axis)
    if names and kinds([axis.get_major_locator()]) <= {"FixedLocator", "StrCategoryLocator"}:
        ticks = import_module("numpy").asarray(axis.get_ticklocs())
        return [names[abs(ticks - place).argmin()] for place in places]
    return [f"{value:.12g}" if isinstance(value, float) else str(value)
            for value in values_on(axis, [round(place, 9) for place in places])]


def bars(axes: Any, group: Any, index: int) -> list[Message]:
    axis, side = (axes.yaxis, 1) if group.orientation == "horizontal" else (axes.xaxis, 0)
    labels = labels_near(axis, [bar.get_bbox().get_points()[:, side].mean() for bar in group])
    return [{"label": label, "group": label_of(group, index), "value": finite(value)}
            for label, value in zip(labels, group.datavalues)]


def note_boxes(axes_class: Any) -> None:
    """A box plot is drawn as loose lines, so its numbers are noted on their way there."""
    draw = axes_class.bxp

    @functools.wraps(draw)
    def draw_and_note(axes: Any, bxpstats: Any, *rest: Any, **options: Any) -> Any:
        lines = draw(axes, bxpstats, *rest, **options)
        vars(axes).setdefault(BOXES, []).extend(zip(bxpstats, lines["medians"]))
        return lines

    axes_class.bxp = draw_and_note


def boxes(axes: Any) -> list[Message]:
    names = {"min": "whislo", "first_quartile": "q1", "median": "med", "third_quartile": "q3",
             "max": "whishi"}
    elements: list[Message] = []
    for numbers, median in drawn_boxes(axes):
        across, up = median.get_xydata().T
        axis, place = (axes.xaxis, across) if up[0] == up[-1] else (axes.yaxis, up)
        elements.append({"label": labels_near(axis, [place.mean()])[0],
                         **{name: finite(numbers[theirs]) for name, theirs in names.items()},
                         "outliers": [finite(value) for value in numbers.get("fliers", [])]})
    return elements


def drawn_boxes(axes: Any) -> list[tuple[Any, Any]]:
    return [(numbers, line) for numbers, line in vars(axes).get(BOXES, []) if line in axes.lines]


def data_of(axes: Any) -> Message:
    """Axes that mix kinds are `unknown`, since a part would pass for the whole."""
    drawn = kinds([*axes.lines, *axes.collections, *axes.patches, *axes.images])
    if axes.name != "rectilinear":
        drawn = set()
    if drawn_boxes(axes) and drawn and drawn <= {"Line2D", "PathPatch"}:
        return {"type": "box_and_whisker", **axis_titles(axes), "elements": boxes(axes)}
    if drawn == {"Line2D"} and all(line.get_transform() == axes.transData for line in axes.lines):
        return point_chart(axes, "line", [(line, line.get_xydata()) for line in axes.lines])
    if drawn == {"PathCollection"}:
        return point_chart(axes, "scatter",
                           [(dots, dots.get_offsets()) for dots in axes.collections])
    if drawn == {"Rectangle"} and kinds(axes.containers) == {"BarContainer"}:
        return {"type": "bar", **axis_titles(axes), "elements": [
            bar for index, group in enumerate(axes.containers) for bar in bars(axes, group, index)]}
    if drawn - {"Shadow"} == {"Wedge"}:
        return {"type": "pie", "elements": [
            {"label": wedge.get_label(), "angle": float(wedge.theta2 - wedge.theta1),
             "radius": float(wedge.r)} for wedge in axes.patches if hasattr(wedge, "theta1")]}
    return {"type": "unknown", "elements": []}


def chart_of(axes: Any) -> Message:
    try:
        data = data_of(axes)
    except (AttributeError, TypeError, ValueError, OverflowError):
        data = {"type": "unknown", "elements": []}  # the picture is still good
    return {"title": axes.get_title() or None, **data}


def describe(figure: Any) -> Message:
    charts = [chart_of(axes) for axes in figure.axes if axes.get_label() != "<colorbar>"]
    if len(charts) == 1:
        return charts[0]
    title = figure.texts[0].get_text() if figure.texts else None
    return {"type": "superchart", "title": title, "elements": charts}
