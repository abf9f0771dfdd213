"""A skill's view of its call."""

from __future__ import annotations

import logging
import threading
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Protocol

from .._answer import Answer

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    # With a default, a bare `Context` is a complete type. Python itself has these only from 3.13.
    Deps = TypeVar("Deps", covariant=True, default=object)
else:
    from typing import TypeVar

    Deps = TypeVar("Deps", covariant=True)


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


class Context(Protocol[Deps]):
    """A skill's view of its call. In `Context[Db]`, `deps` is a `Db`."""

    trace_id: str
    idempotency_key: str | None
    aborted: threading.Event
    notes: dict[str, object]

    @property
    def deps(self) -> Deps:
        """What `setup` returned, or None if the skill has none."""

    @property
    def log(self) -> logging.Logger: ...

    @property
    def task(self) -> Task: ...

    @property
    def metrics(self) -> Metrics: ...

    @property
    def usage(self) -> Usage: ...

    def progress(self, progress: dict[str, object]) -> None:
        """Says how far a job is. For any other call it does nothing."""

    def invoke(self, skill: str, inputs: object, **options: object) -> Answer[Any]:
        """Calls one of the manifest's `calls`, and returns its answer. Look at `ok`."""

    async def ainvoke(self, skill: str, inputs: object, **options: object) -> Answer[Any]:
        """The same, for a skill that is async."""
