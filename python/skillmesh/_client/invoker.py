"""Sends an agent's calls, and settles each once.

If a router dies, its calls are sent again with `resent: true`. The next router knows the skill,
and runs such a call only if a repeat is safe. The vectors in `test/vectors/client/` hold this
and `agents/invoker.ts` to the same rules.
"""

from __future__ import annotations

import asyncio
import itertools
import secrets
from copy import deepcopy
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from .._answer import Answer, Failure
from .._bus import failures
from .._errors import cancelled, failure
from . import background
from .caller import Caller
from .large_calls import COUNTED_BYTES, LargeCalls
from .messages import User
from .open_call import Hold, OpenCall, Request, cancel_id_of, router_lost
from .router_clocks import RouterClocks

if TYPE_CHECKING:
    from .._bus.connection import Bus

SWEEP_MS = 250
# A router sends a keepalive each second. After this long without one, it is taken for dead.
LOST_MS = 3500
# The client waits this long past a deadline, since the router's own timeout is more precise.
GRACE_MS = 2000
# How long a call waits for a mesh that was there before and cannot be reached now.
OUTAGE_MS = 10_000
MOST_RESENDS = 3
# With this long between two sweeps, the process has been frozen, as a serverless one is.
STALL_SECONDS = 1


def _never_sent() -> Failure:
    message = "The call's time ran out behind this client's other large calls."
    return failure("OVERLOADED", message, retry_after_ms=1000)


class Invoker:
    def __init__(self, bus: Bus, agent: str | None, clocks: RouterClocks) -> None:
        self._bus = bus
        self._clocks = clocks
        self._caller = Caller(bus, agent, self)
        self._large = LargeCalls(self._send_waiting)
        self._resend_keys = map(f"{secrets.token_hex(12)}{{}}".format, itertools.count())

        self._calls: dict[OpenCall, None] = {}
        """In the order in which they were made."""
        self._by_id: dict[int, OpenCall] = {}
        self._last_id = 0
        self._has_had_answer = False
        self._is_idle = asyncio.Event()
        self.is_closed = False

        # It advances only with each sweep, so a frozen process does not take a router for dead.
        self._now = 0
        self._swept_at = monotonic()
        self._timer = bus.loop.call_later(SWEEP_MS / 1000, self._sweep)
        self._link_check: asyncio.Task[None] | None = None

    async def invoke(self, request: Request) -> Answer[object]:
        """This alone runs on the caller's loop. All else runs in the background."""
        bridge = background.bridge()
        call = OpenCall(request, next(self._resend_keys), bridge)

        bridge.calls_in_flight += 1
        try:
            bridge.there.post(partial(self._start, call), is_last=bridge.calls_in_flight == 1)
            return await call.answer
        except asyncio.CancelledError:
            bridge.there.post(partial(self._settle, call, cancelled()), is_last=False)
            raise
        finally:
            bridge.calls_in_flight -= 1

    def cancel(self, cancel_key: str, user: User | None) -> None:
        if not cancel_key:
            return

        cancel_id = cancel_id_of(cancel_key, user)
        for call in self._calls:
            call.is_cancelled |= call.cancel_id == cancel_id
        for_user = {"on_behalf_of": user} if user else {}
        self._caller.cancel({"cancel_key": cancel_key, **for_user})

    async def close(self) -> None:
        """Waits for the calls in flight. If that wait is cancelled, they are given up."""
        self.is_closed = True
        try:
            while self._calls:
                self._is_idle.clear()
                await self._is_idle.wait()
        finally:
            self._timer.cancel()
            self.fail_all(failure("OUTCOME_UNKNOWN", "The client was closed during the call."))

    def is_awaited(self, call_id: int) -> bool:
        call = self._with_router(call_id)
        return call is not None and not call.answer.cancelled()

    def answered(self, call_id: int, answer: Answer[object]) -> None:
        self._has_had_answer = True
        call = self._with_router(call_id)
        if not call:
            return

        if answer.ok or answer.attempts != 0:
            self._settle(call, answer)
            return

        left = self._most_time_left(call)
        if self._clocks.learn(answer.error) and left >= 1:
            self._send(call, left)
        # If a resent call is refused, its first sending may still have run, so the refusal is not
        # its answer. Neither is `stalled`, which only asks for the call to be sent again.
        elif answer.error.retryable and (call.losses or answer.error.details.get("stalled")):
            self.undelivered(call_id, answer)
        else:
            self._settle(call, answer)

    def undelivered(self, call_id: int, cause: Failure) -> None:
        call = self._with_router(call_id)
        if not call:
            return

        if self._has_had_answer or call.losses:
            call.held = call.held or Hold(self._now, cause)
            call.must_resend = True
            self._large.forget(call_id)
        else:
            self._settle(call, cause)

    def kept_alive(self, call_id: int) -> bool:
        if not self.is_awaited(call_id):
            return False

        call = self._by_id[call_id]
        call.heard_at, call.held = self._now, None
        self._large.was_read(call_id)
        return True

    def fail_all(self, cause: Failure) -> None:
        # Newest first. Otherwise settling one would make room for a large one, and send it.
        for call in sorted(self._calls, key=lambda it: it.id, reverse=True):
            self._settle(call, deepcopy(cause))

    def _with_router(self, call_id: int) -> OpenCall | None:
        """What is said of a whole message holds for a range of ids, which may have unsent ones."""
        call = self._by_id.get(call_id)
        return None if not call or self._large.is_waiting(call_id) else call

    def _time_left(self, call: OpenCall) -> float:
        return call.timeout_ms - (self._now - call.started_at)

    def _most_time_left(self, call: OpenCall) -> float:
        """The clock may have ticked just after the call began, which must not end a short one."""
        return min(self._time_left(call) + SWEEP_MS, call.timeout_ms)

    def _start(self, call: OpenCall) -> None:
        # A later call could keep `close` waiting for good, or leave with nobody to settle it.
        if self.is_closed:
            call.deliver(failures.closed(), is_last=True)
            return

        self._calls[call] = None
        call.started_at = self._now

        self._notice_stall()
        if not self._link_check:
            self._send(call, call.timeout_ms)

    def _send(self, call: OpenCall, timeout_ms: float) -> None:
        if call.is_cancelled or call.answer.cancelled():
            self._settle(call, call.unless_it_ran(cancelled()))
            return

        # This may send waiting calls, so it comes first: ids must rise in the order of sending.
        self._forget(call)
        call.id = self._last_id = self._last_id + 1
        call.heard_at, call.must_resend = self._now, False
        self._by_id[call.id] = call

        message = call.message(timeout_ms, self._clocks.now())
        size, limit = len(message), self._bus.max_payload
        if size > limit:
            self._settle(call, call.unless_it_ran(failures.too_large("The request", size, limit)))
        elif size <= COUNTED_BYTES or self._large.offer(call.id, size):
            self._caller.send(call.id, message, is_alone=len(self._by_id) == 1)

    def _send_waiting(self, call_id: int) -> None:
        call = self._by_id[call_id]
        if (left := self._time_left(call)) >= 1:
            self._send(call, left)
        else:
            self._settle(call, call.unless_it_ran(_never_sent()))

    def _settle(self, call: OpenCall, answer: Answer[object]) -> None:
        if call not in self._calls:
            return

        del self._calls[call]
        call.deliver(answer, is_last=not self._calls)
        self._forget(call)
        if not self._calls:
            self._is_idle.set()

    def _forget(self, call: OpenCall) -> None:
        if self._by_id.pop(call.id, None):
            self._large.forget(call.id)

    def _notice_stall(self) -> None:
        """After a stall, new calls wait for a ping, since the server may have hung up meanwhile.

        A call that is written to a dead socket would count as one that may have run.
        """
        if not self._link_check and monotonic() - self._swept_at > STALL_SECONDS:
            self._link_check = asyncio.create_task(self._check_link())

    async def _check_link(self) -> None:
        await self._bus.flush()
        self._link_check = None

        for call in [it for it in self._calls if not it.id]:
            if (left := self._most_time_left(call)) >= 1:
                self._send(call, left)
            else:
                self._settle(call, failures.not_connected())

    def _sweep(self) -> None:
        self._notice_stall()
        self._now += SWEEP_MS
        self._swept_at = monotonic()
        self._timer = self._bus.loop.call_later(SWEEP_MS / 1000, self._sweep)

        for call_id, call in list(self._by_id.items()):
            # Otherwise it has been settled, or sent under a new id, since this loop began.
            if call_id in self._by_id:
                self._review(call)

    def _review(self, call: OpenCall) -> None:
        left = self._time_left(call)
        if self._large.is_waiting(call.id):
            if left < 1:
                self._settle(call, call.unless_it_ran(_never_sent()))
            return

        if not call.must_resend:
            if self._now - call.heard_at <= LOST_MS:
                if left < -GRACE_MS:
                    self._settle(call, router_lost())
                return
            call.losses += 1

        is_outage_too_long = call.held and self._now - call.held.since > OUTAGE_MS
        if left < 1 or is_outage_too_long or call.losses > MOST_RESENDS:
            self._settle(call, call.unless_it_ran(call.held.cause) if call.held else router_lost())
        else:
            self._send(call, left)
