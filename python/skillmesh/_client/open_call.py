"""A call that has no answer yet."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, Optional

from .._answer import Answer, Failure
from .._errors import failure
from .._json import encode
from .background import Bridge
from .messages import User

if TYPE_CHECKING:
    from typing_extensions import TypeGuard

CancelId = tuple[str, Optional[str]]
"""A cancel key, and the id of the user whose it is."""


class Request(NamedTuple):
    """What stays the same for each sending of a call."""

    fields: bytes
    """JSON, without its opening brace. Later changes to the input do not reach it."""
    timeout_ms: float
    cancel_id: CancelId | None


def request_of(fields: dict[str, object], user: User | None) -> Request:
    """The fields must have `skill`. Raises one of NOT_JSON."""
    # Any other timeout stays in the request, for the router to refuse.
    timeout = fields.get("timeout_ms")
    if _is_timeout(timeout):
        del fields["timeout_ms"]
    else:
        timeout = math.inf

    key = fields.get("cancel_key")
    cancel_id = None if key is None else cancel_id_of(str(key), user)
    return Request(encode(fields).encode()[1:], timeout, cancel_id)


def _is_timeout(value: object) -> TypeGuard[float]:
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return False
    return 0 < value < 2**53 and value % 1 == 0


def cancel_id_of(cancel_key: str, user: User | None) -> CancelId:
    return cancel_key, user["id"] if user else None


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

    def __init__(self, request: Request, resend_key: str, bridge: Bridge) -> None:
        self._fields, self.timeout_ms, self.cancel_id = request
        self.answer: asyncio.Future[Answer[object]] = bridge.loop.create_future()
        """It belongs to the caller's loop. The background only reads whether it is cancelled."""
        self._resend_key = resend_key
        self._back = bridge.back

    def message(self, timeout_ms: float, sent_at: Mapping[str, int]) -> bytes:
        stamps = f'{{"id":{self.id},"resend_key":"{self._resend_key}","sent_at":{encode(sent_at)},'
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
