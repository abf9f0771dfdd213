"""The event loop on which all blocking clients of a process do their work."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")

_lock = threading.Lock()
_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""By process id. A forked child keeps its parent's, since the two share its sockets."""


def _renew_lock() -> None:
    global _lock
    _lock = threading.Lock()


# Another thread may hold the lock at the moment of a fork, and that thread is not in the child.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def submit(work: Coroutine[object, object, Result]) -> Future[Result]:
    with _lock:
        loop = _loops.get(os.getpid())
        if loop is None:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            # As a daemon, it does not hold up the interpreter's exit.
            threading.Thread(target=loop.run_forever, name="skillmesh", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, loop)


def run(work: Coroutine[object, object, Result]) -> Result:
    future = submit(work)
    try:
        return future.result()
    finally:
        # After Ctrl-C, nobody waits for the work, so it must not go on.
        future.cancel()
