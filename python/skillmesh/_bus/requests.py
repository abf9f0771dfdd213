"""Requests to a router, one message each. An agent's calls are batched instead."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._answer import Failure, Outcome, as_outcome
from .._json import NOT_JSON, decode, encode
from . import failures, subjects
from .patience import wait_for_any

if TYPE_CHECKING:
    from .connection import Bus
    from .link import Message

TIMEOUT_MS = 10_000


class Requests:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._inboxes: dict[str, str] = {}
        self._open: dict[str, tuple[str, asyncio.Future[Outcome[object]]]] = {}
        self._ids = itertools.count(1)
        bus.on_denied.append(self._deny)

    async def ask(
        self,
        subject: str,
        body: Mapping[str, object],
        *,
        timeout_ms: float = TIMEOUT_MS,
        on_timeout: Failure | None = None,
    ) -> Outcome[object]:
        """Never raises. `on_timeout` is for where the default, which is retryable, is unsafe."""
        try:
            data = encode(body).encode()
        except NOT_JSON as error:
            return failures.not_json("The request", error)
        if len(data) > self._bus.max_payload:
            return failures.too_large("The request", len(data), self._bus.max_payload)

        reply = f"{self._inbox_for(subject)}.{next(self._ids)}"
        if not self._bus.publish(subject, data, reply):
            # Otherwise a caller that retries in a loop would keep the bus from reconnecting.
            await asyncio.sleep(0)
            return failures.not_connected()

        outcome: asyncio.Future[Outcome[object]] = self._bus.loop.create_future()
        self._open[reply] = subject, outcome
        try:
            await wait_for_any(outcome, seconds=timeout_ms / 1000)
        finally:
            del self._open[reply]
        return outcome.result() if outcome.done() else on_timeout or failures.unanswered(timeout_ms)

    def abandon(self, outcome: Failure) -> None:
        """Ends the requests that still wait."""
        for _, future in self._open.values():
            if not future.done():
                future.set_result(outcome)

    def _inbox_for(self, subject: str) -> str:
        prefix = subjects.inbox_prefix(subject)
        if prefix not in self._inboxes:
            self._inboxes[prefix] = subjects.new_inbox(subject)
            self._bus.subscribe(f"{self._inboxes[prefix]}.*", self._receive)
        return self._inboxes[prefix]

    def _receive(self, message: Message) -> None:
        _, future = self._open.get(message.subject, ("", None))
        if future is None or future.done():
            return

        if message.no_responders:
            future.set_result(failures.no_router())
        else:
            future.set_result(as_outcome(decode(message.data.decode())))

    def _deny(self, refused: str) -> None:
        for subject, future in self._open.values():
            if subject.lower() == refused and not future.done():
                future.set_result(failures.denied(subject))
