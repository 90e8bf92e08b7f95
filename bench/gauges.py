"""Readings of time and memory, and the lines that report them."""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

Gauge = Callable[[], float]


def elapsed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def cpu_of(pid: int, work: Callable[[], object]) -> float:
    """The seconds that all threads of the process spend meanwhile, in the kernel too."""
    clock = ~pid << 3 | 2  # as clock_getcpuclockid(3) makes it
    began = time.clock_gettime(clock)
    work()
    return time.clock_gettime(clock) - began


def memory_of(program: str) -> int:
    """The bytes of all processes whose name begins so; a shared page counts once."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text().startswith(program):
                total += kibibytes(process / "smaps_rollup", "Pss:")
                total += kibibytes(process / "status", "VmPTE:")
        except (FileNotFoundError, ProcessLookupError):
            continue
    return total * 1024


def kibibytes(file: Path, label: str) -> int:
    lines = file.read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(label))


def in_turn(rounds: int, *gauges: Gauge) -> list[float]:
    """The median of each gauge. They take turns, after one round to warm up."""
    readings = [[gauge() for gauge in gauges] for _ in range(rounds + 1)]
    return [median(column) for column in zip(*readings[1:])]


def report(work: str, unit: str, ours: float, peer: str, theirs: float) -> None:
    figures = f"{ours:9.2f} {unit:<4} {peer:<11}{theirs:9.2f} {unit:<4}"
    print(f"{work:<46}{figures}{ours / theirs:6.2f}x", flush=True)
