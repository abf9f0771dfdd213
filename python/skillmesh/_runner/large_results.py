"""Sends large results a few at a time, so that heartbeats never queue behind many."""

from __future__ import annotations

import asyncio
import itertools
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from .._bus.connection import Bus

# The server cuts off a connection for which it holds 64 MB. Several senders must fit in that.
UNREAD_BYTES = 8 * 2**20
MOST_WAITING_BYTES = 2**30
RECEIPT_SECONDS = 3


class _Waiting(NamedTuple):
    subject: str
    data: bytes
    due: float
    on_done: Callable[[bool], None]


class LargeResults:
    def __init__(self, bus: Bus, inbox: str) -> None:
        self._bus = bus
        self._inbox = inbox
        self._ids = itertools.count(1)
        self._waiting_bytes = 0
        # These two go by router, and the next by the subject of the receipt.
        self._waiting: dict[str, deque[_Waiting]] = {}
        self._unread: Counter[str] = Counter()
        self._unconfirmed: dict[str, tuple[str, int, asyncio.TimerHandle]] = {}

        bus.subscribe(f"{inbox}.*", lambda receipt: self._confirm(receipt.subject))

    def send(self, subject: str, data: bytes, due: float, on_done: Callable[[bool], None]) -> None:
        """`on_done` is told whether it has left, which it does only before `due`."""
        if self._waiting_bytes + len(data) > MOST_WAITING_BYTES:
            return on_done(False)

        # The last token of a reply subject names the message, and the rest its router.
        router = subject.rpartition(".")[0]
        self._waiting.setdefault(router, deque()).append(_Waiting(subject, data, due, on_done))
        self._waiting_bytes += len(data)
        self._advance(router)

    def _advance(self, router: str) -> None:
        while waiting := self._waiting.get(router):
            subject, data, due, on_done = waiting[0]
            if self._unread[router] and self._unread[router] + len(data) > UNREAD_BYTES:
                return

            waiting.popleft()
            self._waiting_bytes -= len(data)
            is_in_time = self._bus.loop.time() < due
            if is_in_time:
                self._publish(router, subject, data)
            on_done(is_in_time)

        self._waiting.pop(router, None)

    def _publish(self, router: str, subject: str, data: bytes) -> None:
        receipt = f"{self._inbox}.{next(self._ids)}"

        if self._bus.publish(subject, data, receipt):
            timer = self._bus.loop.call_later(RECEIPT_SECONDS, self._confirm, receipt)
            self._unconfirmed[receipt] = (router, len(data), timer)
            self._unread[router] += len(data)

    def _confirm(self, receipt: str) -> None:
        if receipt in self._unconfirmed:
            router, size, timer = self._unconfirmed.pop(receipt)
            timer.cancel()
            self._unread -= Counter({router: size})
            self._advance(router)
