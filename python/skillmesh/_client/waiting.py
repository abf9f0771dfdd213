"""Waits for a job or a decision. A router holds each request until there is news, or for 5 s."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import TypeVar

from .._answer import Outcome

LONGEST_WAIT_MS = 5000
PAUSE_SECONDS = 0.25
# How long a wait goes on while the mesh cannot be reached.
OUTAGE_SECONDS = 60

Data = TypeVar("Data")


async def wait_until(
    ask: Callable[[int], Awaitable[Outcome[Data]]],
    is_over: Callable[[Data], bool],
    timeout_ms: float | None,
    is_closed: Callable[[], bool],
) -> Outcome[Data]:
    answered_at = monotonic()
    deadline = math.inf if timeout_ms is None else answered_at + timeout_ms / 1000

    while True:
        left_ms = (deadline - monotonic()) * 1000
        outcome = await ask(math.ceil(max(min(left_ms, LONGEST_WAIT_MS), 0)))
        if outcome.ok:
            answered_at = monotonic()

        is_final = is_over(outcome.data) if outcome.ok else not outcome.error.retryable
        if is_final or is_closed() or monotonic() >= min(deadline, answered_at + OUTAGE_SECONDS):
            return outcome
        if not outcome.ok:
            await asyncio.sleep(PAUSE_SECONDS)
