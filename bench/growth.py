"""The cost of each unit of work, at one size and at ten times that."""

import contextlib
import time
from collections.abc import Callable
from functools import partial

import subject
from gauges import cpu_of, elapsed, in_turn, memory_of, report
from peers import CLIENT, IN_JAIL, KIB, holding, load, one_jail

Costs = dict[tuple[str, str], float]


def compare(what: str, small: int, grow: Callable[[int, int], Costs]) -> None:
    """`grow` takes the work from one size to another, and measures there."""
    first, second = grow(0, small), grow(small, 10 * small)
    for (work, unit), cost in second.items():
        report(f"{10 * small} {what}: {work}", unit, cost, f"at {small}", first[work, unit])


def quickest(work: Callable[[], object]) -> float:
    return in_turn(5, partial(elapsed, work))[0]


def jails() -> None:
    with one_jail() as paddock:
        empty = memory_of("paddock")

        def grow(size: int, goal: int) -> Costs:
            starts = [elapsed(partial(paddock.start_jail, f"box{n}")) for n in range(size, goal)]
            idle = cpu_of(paddock.pid, partial(time.sleep, 5)) / 5
            listing = quickest(partial(paddock.run, "paddock", "ls"))
            return {
                ("a start", "ms"): sorted(starts[-51:])[25] * 1000,
                ("memory for each", "KiB"): (memory_of("paddock") - empty) / goal / KIB,
                ("idle CPU a second for each", "us"): idle / goal * 1e6,
                ("ls, for each", "us"): listing / goal * 1e6,
            }

        compare("jails", 100, grow)


def streams() -> None:
    batch = 200
    with one_jail() as paddock, contextlib.ExitStack() as held:
        held.enter_context(holding(paddock, IN_JAIL, "model.example", 20))
        empty = memory_of("paddock-daemon")

        def add(name: str) -> None:
            before = ["paddock", "exec", name, "--"]
            held.enter_context(holding(paddock, before, "model.example", batch))

        def grow(size: int, goal: int) -> Costs:
            for count in range(size, goal, batch):
                paddock.start_jail(f"box{count}")
                opening = cpu_of(paddock.pid, partial(add, f"box{count}"))
            return {
                ("CPU to open one", "ms"): opening / batch * 1000,
                ("memory for each", "KiB"): (memory_of("paddock-daemon") - empty) / goal / KIB,
            }

        compare("streams", 200, grow)


def turns() -> None:
    with one_jail() as paddock:
        def talk(first: int, last: int) -> int:
            return int(paddock.run(*IN_JAIL, *CLIENT, "talk", "model.example", f"{first}-{last}"))

        def grow(size: int, goal: int) -> Costs:
            talk(size, goal - 20)
            sent: list[int] = []
            cpu = cpu_of(paddock.pid, lambda: sent.append(talk(goal - 20, goal)))
            history = quickest(partial(paddock.run, "paddock", "history", "box"))
            return {
                ("CPU for each MB resent", "ms"): cpu / sent[0] * 1e9,
                ("history, for each", "us"): history / goal * 1e6,
            }

        compare("turns", 100, grow)


def events() -> None:
    with subject.personal() as paddock:
        paddock.start_jail("box")

        def grow(size: int, goal: int) -> Costs:
            requests = (goal - size) // 2  # each is recorded, and so is its credential
            cpu = cpu_of(paddock.pid, partial(load, paddock, IN_JAIL, "web.example", requests))
            log = elapsed(partial(paddock.run, "sh", "-c", "paddock log box >/dev/null"))
            verify = elapsed(partial(paddock.run, "paddock", "audit", "verify"))
            paddock.connect()
            page = partial(paddock.call, "GET", "/v1/sandboxes/box/timeline")
            return {
                ("CPU for a request", "us"): cpu / requests * 1e6,
                ("log, for each", "us"): log / goal * 1e6,
                ("audit verify, for each", "us"): verify / goal * 1e6,
                ("ls", "ms"): quickest(partial(paddock.run, "paddock", "ls")) * 1000,
                ("the dashboard's page", "ms"): quickest(page) * 1000,
            }

        compare("events", 100_000, grow)
