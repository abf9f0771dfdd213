"""The thread on which all clients of a process keep their connections.

A mesh's server drops a connection that leaves its pings unanswered for 6 s, with the answers that
were on their way. One synchronous call to a model blocks an agent's own event loop for longer.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import os
import socket
import threading
from asyncio import AbstractEventLoop
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")
Action = Callable[[], None]

THREAD_NAME = "skillmesh-client"

# By process id. A forked child never closes its parent's loop, since the two share its sockets.
_loops: dict[int, AbstractEventLoop] = {}
_this_thread = threading.local()


class Outbox:
    """Carries actions from one loop to another in order, with one wake-up for each turn's."""

    def __init__(self, source: AbstractEventLoop, target: AbstractEventLoop) -> None:
        self._source = source
        self._target = target
        self._actions: list[Action] = []

    def post(self, action: Action, *, is_last: bool) -> None:
        """With `is_last`, no other is expected in this turn, and the actions leave at once."""
        if self._source is self._target:
            action()
            return

        self._actions.append(action)
        if is_last:
            self.flush()
        elif len(self._actions) == 1:
            self._source.call_soon(self.flush)

    def flush(self) -> None:
        actions, self._actions = self._actions, []
        if actions:
            # Nobody waits on a loop that is closed.
            with suppress(RuntimeError):
                self._target.call_soon_threadsafe(_do_all, actions)


class Bridge:
    """Joins a caller's loop to the background one, which may be the same."""

    def __init__(self, loop: AbstractEventLoop, background: AbstractEventLoop) -> None:
        self.loop = loop
        self.background = background
        self.there = Outbox(loop, background)
        self.back = Outbox(background, loop)
        self.calls_in_flight = 0


class _Loop(asyncio.SelectorEventLoop):
    async def getaddrinfo(self, *address: Any, **hints: Any) -> Any:
        """asyncio's own threads refuse work once the main thread has ended, while others go on."""
        found: concurrent.futures.Future[object] = concurrent.futures.Future()
        found.set_running_or_notify_cancel()

        def look_up() -> None:
            try:
                found.set_result(socket.getaddrinfo(*address, **hints))
            except Exception as error:
                found.set_exception(error)

        threading.Thread(target=look_up, daemon=True).start()
        return await asyncio.wrap_future(found)


def bridge() -> Bridge:
    """That of the running loop."""
    loop, background = asyncio.get_running_loop(), _background_loop()

    known: Bridge | None = getattr(_this_thread, "bridge", None)
    if not known or known.loop is not loop or known.background is not background:
        known = _this_thread.bridge = Bridge(loop, background)
    return known


def do(action: Action) -> None:
    """Does it in the background, after all that this thread has asked for before."""
    try:
        there = bridge().there
    except RuntimeError:
        _background_loop().call_soon_threadsafe(action)
    else:
        there.post(action, is_last=True)


async def run(work: Coroutine[object, object, Result]) -> Result:
    """Runs it in the background, after all that this thread has asked for before."""
    over = bridge()
    if over.loop is over.background:
        return await work

    over.there.flush()
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, over.background))


def run_blocking(work: Coroutine[object, object, Result]) -> Result:
    if threading.current_thread().name == THREAD_NAME:
        work.close()
        raise RuntimeError("A blocking call on the client's own thread would wait for itself.")

    future = asyncio.run_coroutine_threadsafe(work, _background_loop())
    try:
        return future.result()
    finally:
        # After Ctrl-C, nobody waits for the work, so it must not go on.
        future.cancel()


def _do_all(actions: list[Action]) -> None:
    for action in actions:
        action()


def _background_loop() -> AbstractEventLoop:
    pid = os.getpid()
    if pid not in _loops:
        # There is no lock, since a fork could leave one held for good.
        loop = _Loop()
        if _loops.setdefault(pid, loop) is loop:
            # As a daemon, it does not hold up the interpreter's exit.
            threading.Thread(target=loop.run_forever, name=THREAD_NAME, daemon=True).start()
        else:
            loop.close()
    return _loops[pid]
