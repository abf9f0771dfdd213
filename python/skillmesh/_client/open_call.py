"""A call that has no answer yet."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Mapping
from typing import NamedTuple

from .._answer import Answer, Failure
from .._errors import failure
from .._json import encode
from .background import Bridge

CancelId = tuple[object, object]


class Hold(NamedTuple):
    """When a call began to wait for a mesh that cannot take it, and why."""

    since: int
    cause: Failure


class OpenCall:
    """Its times are those of its invoker's clock."""

    id = 0
    """Each sending has a new one."""
    started_at = 0
    heard_at = 0
    losses = 0
    """How many times it was sent to a router that then went silent, and so may have run."""
    held: Hold | None = None
    must_resend = False
    is_cancelled = False
    """A cancelled call is never sent again, since no router keeps a cancellation."""

    def __init__(
        self, request: dict[str, object], cancel_id: CancelId | None, bridge: Bridge
    ) -> None:
        """Raises one of NOT_JSON."""
        self.cancel_id = cancel_id
        self.answer: asyncio.Future[Answer[object]] = bridge.loop.create_future()
        """It belongs to the caller's loop. The background only reads whether it is cancelled."""
        self._back = bridge.back
        self.timeout_ms = math.inf

        # A timeout that is no whole number stays in the request, for the router to refuse.
        timeout = request.get("timeout_ms")
        if isinstance(timeout, (int, float)) and timeout is not True and timeout % 1 == 0:
            self.timeout_ms = timeout
            del request["timeout_ms"]

        # As JSON, so that later changes to the input do not reach a second sending.
        self._fields = encode(request).encode()[1:]

    def request(self, timeout_ms: float, sent_at: Mapping[str, int]) -> bytes:
        stamps = f'{{"id":{self.id},"sent_at":{encode(sent_at)},'
        if timeout_ms != math.inf:
            stamps += f'"timeout_ms":{int(timeout_ms)},'
        if self.losses:
            stamps += '"resent":true,'
        return stamps.encode() + self._fields

    def deliver(self, answer: Answer[object], *, is_last: bool) -> None:
        def resolve() -> None:
            if not self.answer.done():
                self.answer.set_result(answer)

        self._back.post(resolve, is_last=is_last)

    def unless_it_ran(self, cause: Failure) -> Failure:
        """A failure that says "nothing happened" is untrue of a call that a lost router held."""
        return router_lost() if self.losses else cause


def router_lost() -> Failure:
    return failure("OUTCOME_UNKNOWN", "The router went away, and no other could answer.")
