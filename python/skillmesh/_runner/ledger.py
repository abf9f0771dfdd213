"""The results of requests with `keep`. If a router dies, another asks for them by `status`."""

from __future__ import annotations

import math
from collections import OrderedDict

from .clock import clock_ms

MOST_CALLS = 100_000
MOST_BYTES = 64 * 2**20

# Routers state a call's age by their wall clocks, which may differ by this much.
SKEW_MS = 60_000


class Ledger:
    def __init__(self) -> None:
        self._entries: OrderedDict[str, tuple[bytes, float]] = OrderedDict()
        self._bytes = 0
        # When the newest of the evicted entries was added.
        self._forgotten_up_to = -math.inf

    def get(self, id: str) -> bytes | None:
        entry = self._entries.get(id)
        return entry[0] if entry else None

    def add(self, id: str, result: bytes) -> None:
        self._entries[id] = (result, clock_ms())
        self._bytes += len(result)

        while len(self._entries) > MOST_CALLS or self._bytes > MOST_BYTES:
            _, (oldest, self._forgotten_up_to) = self._entries.popitem(last=False)
            self._bytes -= len(oldest)

    def may_have_forgotten(self, age_ms: float) -> bool:
        """Whether a request that was sent so long ago may have been here."""
        return clock_ms() - age_ms - SKEW_MS <= self._forgotten_up_to
