"""The one event loop of the process. Clients that `setup` makes are bound to theirs."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Coroutine, Generator
from contextlib import suppress
from typing import Any, TypeVar

from .call import Origin, origin
from .log import BoundLogger

Value = TypeVar("Value")


def new_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_task_factory(_new_task)
    loop.set_exception_handler(_log_stray_error)
    return loop


def _new_task(
    loop: asyncio.AbstractEventLoop,
    work: Coroutine[Any, Any, Value] | Generator[Any, None, Value],
    **options: Any,
) -> asyncio.Task[Value]:
    task = asyncio.Task(work, loop=loop, **options)
    _mark(task)
    return task


def _mark(task: asyncio.Task[Value]) -> None:
    """A forgotten task's error is logged as the task is collected, which may be in any call."""
    task.origin = origin.get()  # type: ignore[attr-defined]


def origin_of(task: object) -> Origin:
    return getattr(task, "origin", origin.get())


def _log_stray_error(_: asyncio.AbstractEventLoop, report: dict[str, Any]) -> None:
    task = report.get("future") or report.get("task")
    log = BoundLogger(origin_of(task))
    log.error(report["message"], exc_info=report.get("exception"))


def run_until(loop: asyncio.AbstractEventLoop, end: asyncio.Future[Value]) -> Value:
    """Runs the loop, whatever a skill does to stop it.

    asyncio leaves the loop when a task raises SystemExit or KeyboardInterrupt. The task holds the
    exception too, so whoever awaits it still gets it.
    """
    end.add_done_callback(lambda _: loop.stop())
    while not end.done():
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
    return end.result()


async def until_aborted(work: Awaitable[object]) -> object:
    """Awaits the work, and cancels it if the call that it is for is aborted."""
    call, task = origin.get().call, asyncio.current_task()
    if call is None or task is None:
        return await work

    _mark(task)
    call.on_abort(lambda: task.get_loop().call_soon_threadsafe(task.cancel))
    try:
        if call.aborted.is_set():
            if inspect.iscoroutine(work):
                work.close()
            raise asyncio.CancelledError
        return await work
    finally:
        call.on_abort(None)
