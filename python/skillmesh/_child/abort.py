"""Tells a skill that nobody waits for its call any more."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable


class Abort:
    """The channel's thread sets it, while the main thread runs the skill.

    Code that is not async is never interrupted. An exception at an arbitrary line could leave a
    shared client half way through a request, and the next call would read that request's answer.
    """

    def __init__(self) -> None:
        self.event = threading.Event()
        self._task: asyncio.Future[object] | None = None

    def set(self) -> None:
        self.event.set()

        if task := self._task:
            task.get_loop().call_soon_threadsafe(task.cancel)

    async def cancelling(self, work: Awaitable[object]) -> object:
        """Awaits the work, and cancels it if the call is aborted."""
        self._task = asyncio.ensure_future(work)
        if self.event.is_set():
            self._task.cancel()
        return await self._task
