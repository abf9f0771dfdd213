"""What a client knows of the routers' clocks, so that each can tell how old a request is."""

from __future__ import annotations

import math
from time import monotonic

from .._answer import MeshError

# Clocks drift apart and routers go away, so a reading is forgotten after this long.
KEPT_MS = 60_000


class RouterClocks:
    def __init__(self) -> None:
        self._readings: dict[str, tuple[float, float]] = {}
        """What each clock showed, and when that was read here."""

    def now(self) -> dict[str, int]:
        """The value for `sent_at`: a lower bound on what each router's clock shows now."""
        now = monotonic() * 1000
        times = {
            clock: math.floor(shown + now - at)
            for clock, (shown, at) in self._readings.items()
            if now - at <= KEPT_MS
        }
        if len(times) < len(self._readings):
            self._readings = {clock: self._readings[clock] for clock in times}
        return times

    def learn(self, error: MeshError) -> bool:
        """Keeps the reading in an error, if any. True if the request only lacked that clock."""
        details = error.details
        clock, shown = details.get("clock"), details.get("clock_ms")
        if not (
            details.get("stalled") and isinstance(clock, str) and isinstance(shown, (int, float))
        ):
            return False

        self._readings[clock] = shown, monotonic() * 1000
        return details.get("unstamped") is True
