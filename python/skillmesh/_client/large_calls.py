"""Keeps a client's large calls within what a router can read and will hold."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable

COUNTED_BYTES = 4096
"""Only longer requests are paced. Even a thousand shorter ones fit in `MOST_UNREAD_BYTES`."""

# The server cuts off a router for which it holds 64 MB, and several agents must fit side by side.
MOST_UNREAD_BYTES = 8 * 2**20
# Less than a router holds for one agent, which leaves room for its jobs and nested calls.
MOST_UNANSWERED_BYTES = 96 * 2**20


class LargeCalls:
    """Calls that do not fit wait, in order."""

    def __init__(self, send: Callable[[int], None]) -> None:
        """`send` is told of a waiting call that has room. It must `offer` it under a new id."""
        self._send = send
        self._waiting: OrderedDict[int, int] = OrderedDict()
        self._unread: dict[int, int] = {}
        self._unanswered: dict[int, int] = {}
        self._unread_bytes = 0
        self._unanswered_bytes = 0
        self._is_sending = False

    def offer(self, call_id: int, size: int) -> bool:
        """Whether the call may leave now. If not, it waits."""
        if not self._is_sending and (self._waiting or not self._fits(size)):
            self._waiting[call_id] = size
            return False

        self._unread[call_id] = self._unanswered[call_id] = size
        self._unread_bytes += size
        self._unanswered_bytes += size
        return True

    def is_waiting(self, call_id: int) -> bool:
        return call_id in self._waiting

    def was_read(self, call_id: int) -> None:
        self._unread_bytes -= self._unread.pop(call_id, 0)
        self._advance()

    def forget(self, call_id: int) -> None:
        """For a call that was answered, lost or given up."""
        if self._unanswered or self._waiting:
            self._waiting.pop(call_id, None)
            self._unanswered_bytes -= self._unanswered.pop(call_id, 0)
            self.was_read(call_id)

    def _fits(self, size: int) -> bool:
        can_be_read = not self._unread or self._unread_bytes + size <= MOST_UNREAD_BYTES
        return can_be_read and self._unanswered_bytes + size <= MOST_UNANSWERED_BYTES

    def _advance(self) -> None:
        if self._is_sending:
            return

        self._is_sending = True
        while self._waiting and self._fits(next(iter(self._waiting.values()))):
            self._send(self._waiting.popitem(last=False)[0])
        self._is_sending = False
