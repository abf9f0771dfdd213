"""Work that goes on in the background."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine

# The event loop refers to a task only weakly, and one that nothing else holds may be collected.
_running: set[asyncio.Task[None]] = set()


def spawn(work: Coroutine[object, None, None]) -> asyncio.Task[None]:
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task
