"""Adds up what a call has used. It is kept outside the skill's process, which may die."""

from __future__ import annotations

import time

FIELDS = ("input_tokens", "output_tokens", "cost_usd", "upstream_ms", "upstream_errors")
LARGEST_AMOUNT = 1e12


def is_amount(value: object, most: float) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool) and 0 <= value <= most


class Meter:
    def __init__(self) -> None:
        self._usage: dict[str, float] = {}
        self._waits = 0
        self._waiting_since = 0.0

    def add(self, usage: object) -> bool:
        """Refuses an unknown field, since a misspelt amount would be missing from the totals."""
        if not isinstance(usage, dict) or not all(
            field in FIELDS and is_amount(it, LARGEST_AMOUNT) for field, it in usage.items()
        ):
            return False

        for field, amount in usage.items():
            self._usage[field] = self._usage.get(field, 0) + amount
        return True

    def count_waits(self, change: int) -> None:
        """A wait for another service begins (1) or ends (-1). Waits that overlap count once."""
        now = time.monotonic()
        if self._waits > 0:
            self.add({"upstream_ms": (now - self._waiting_since) * 1000})
        self._waiting_since = now
        self._waits += change

    def read(self) -> dict[str, float]:
        """It includes a wait that has not ended, so that a timeout shows where the time went."""
        self.count_waits(0)
        return {
            field: round(it) if field == "upstream_ms" else it for field, it in self._usage.items()
        }
