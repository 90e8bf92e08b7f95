"""Top-level `await`. All cells share one event loop, so what one opens another can use."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Coroutine

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


@lru_cache(maxsize=None)
def shared_loop() -> AbstractEventLoop:
    import asyncio  # slow, and most contexts do without

    return asyncio.new_event_loop()


def complete(coroutine: Coroutine[Any, Any, Any]) -> Any:
    loop = shared_loop()
    task = loop.create_task(coroutine)
    try:
        return loop.run_until_complete(task)
    finally:
        # An interrupted cell would otherwise go on during the next one.
        if task.cancel():
            with suppress(BaseException):
                loop.run_until_complete(task)
