"""Time limits that do not run while the event loop is blocked or the process is frozen."""

from __future__ import annotations

import asyncio
from typing import Any

STEP_SECONDS = 0.25


async def wait_for_any(*futures: asyncio.Future[Any], seconds: float) -> None:
    """Returns when one is done, or the time has passed.

    A blocked loop counts as one step however long it lasts. With one long timer, an answer that
    came meanwhile would still be unread when the timer fired.
    """
    while seconds > 0 and not any(future.done() for future in futures):
        step = min(seconds, STEP_SECONDS)
        await asyncio.wait(futures, timeout=step, return_when=asyncio.FIRST_COMPLETED)
        seconds -= step
