"""One request, from its arrival to its result."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple, cast

from .._errors import cancelled, failure
from .._json import Json
from .channel import Channel

# A shorter wait is not worth a question to the runner.
QUEUED_AFTER_SECONDS = 0.05


class Call:
    """The channel's thread aborts it, while another thread or the event loop runs it.

    Code that is not async is never interrupted. An exception at an arbitrary line could leave a
    shared client half way through a request, and the next call would read that request's answer.
    """

    def __init__(self, request: Json, key: str | None, channel: Channel) -> None:
        self.request = request
        self.id = request["id"]
        self.key = key
        self.channel = channel
        self.aborted = threading.Event()
        self.aborted_at: float | None = None
        # From this time on the wall clock, in milliseconds, it begins only with a permit.
        self.begin_by = cast("float | None", request.get("begin_by"))
        self.queued_ms = 0

        self._arrived_at = time.monotonic()
        self._lock = threading.Lock()
        self._is_waiting = True
        self._timed_out = False
        self._interrupt: Callable[[], object] | None = None

    def take_up(self) -> bool:
        """Ends its wait for a thread or for the event loop. False if an abort has ended it."""
        with self._lock:
            return self._end_wait()

    def abort(self, timed_out: bool) -> bool:
        """True if the call was still waiting. Then nothing will run it or give its result."""
        with self._lock:
            if self.aborted.is_set():
                return False

            self._timed_out = timed_out
            self.aborted_at = time.monotonic()
            self.aborted.set()

            if interrupt := self._interrupt:
                interrupt()
            return self._end_wait()

    def on_abort(self, interrupt: Callable[[], object] | None) -> None:
        """Replaces what an abort does to stop the call's present step."""
        self._interrupt = interrupt

    def report_if_queued(self, now: float) -> None:
        """Promises to ask for a permit, so the runner can say at the deadline that nothing ran."""
        with self._lock:
            if self._is_waiting and self.begin_by and now - self._arrived_at > QUEUED_AFTER_SECONDS:
                self.begin_by = 0
                self.channel.queue({"op": "queued", "id": self.id})

    def aborted_result(self) -> Json:
        if self._timed_out:
            return failure("EXECUTION_TIMEOUT", "The skill did not finish before the deadline.")
        return cancelled()

    def _end_wait(self) -> bool:
        if not self._is_waiting:
            return False

        self._is_waiting = False
        self.queued_ms = int((time.monotonic() - self._arrived_at) * 1000)
        return True


class Origin(NamedTuple):
    """On whose behalf code runs: a skill, and one of its calls unless it is setup or teardown."""

    key: str | None = None
    call: Call | None = None


NOBODY = Origin()

origin: ContextVar[Origin] = ContextVar("origin", default=NOBODY)
