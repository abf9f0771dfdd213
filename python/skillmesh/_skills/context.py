"""A skill's view of its call."""

from __future__ import annotations

import logging
import threading
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import Protocol


class Metrics(Protocol):
    def increment(self, name: str, by: float = 1) -> None:
        """Counts on one of the manifest's `metrics`."""


class Usage(Protocol):
    def add(self, **amounts: float | Decimal) -> None:
        """Puts `input_tokens`, `output_tokens` or `cost_usd` on this call's bill."""

    def upstream(self) -> AbstractContextManager[None]:
        """A context manager that times a wait for a service outside the mesh."""


class Task(Protocol):
    """The task's keys that the manifest's `context` declares."""

    def get(self, key: str) -> object:
        """As it was when the call began, unless this call has set it. None if it has no value."""

    def set(self, key: str, value: object) -> None:
        """All writes are applied together, if the call succeeds. None removes a key."""


class Context(Protocol):
    """A skill's view of its call: the third parameter of a function that has one."""

    trace_id: str
    idempotency_key: str | None
    aborted: threading.Event
    log: logging.Logger
    notes: dict[str, object]

    @property
    def task(self) -> Task: ...

    @property
    def metrics(self) -> Metrics: ...

    @property
    def usage(self) -> Usage: ...

    def progress(self, progress: dict[str, object]) -> None:
        """Says how far a job is. For any other call it does nothing."""

    def invoke(self, skill: str, inputs: object, **options: object) -> dict[str, object]:
        """Calls one of the manifest's `calls`, and returns its answer. Look at "ok"."""

    async def ainvoke(self, skill: str, inputs: object, **options: object) -> dict[str, object]:
        """The same, for a skill that is async."""
