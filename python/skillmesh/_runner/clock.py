"""The clock that heartbeats show, and on which a request's `start_by` is read."""

from __future__ import annotations

import time

# A smaller leap is noise, since the two clocks are read one after the other.
SHORTEST_SLEEP_SECONDS = 0.05

_wall_ahead = time.time() - time.monotonic()
_slept = 0.0


def clock_ms() -> float:
    """It never goes back, and it counts the time for which the machine slept.

    A monotonic clock stands still in a sleep, so a leap of the wall clock counts as time gone by.
    If the wall clock was merely wrong, the runner only asks for permits that it did not need.
    """
    global _wall_ahead, _slept

    now = time.monotonic()
    ahead = time.time() - now
    if ahead - _wall_ahead > SHORTEST_SLEEP_SECONDS:
        _slept += ahead - _wall_ahead
    _wall_ahead = ahead
    return (now + _slept) * 1000
