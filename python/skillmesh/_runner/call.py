"""One call to a skill: its deadline, and the questions that it has for its router."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from .._answer import Outcome
from .._bus import subjects
from .._child.protocol import unstarted
from .._errors import failure
from .._json import Json, encode
from .clock import clock_ms
from .messages import Request, timed_out, too_old
from .meter import Meter

if TYPE_CHECKING:
    from .replies import Replies
    from .skill import Skill
    from .worker import Worker

QUESTION_MS = 3000
# A live router answers a nested call by its parent's deadline. After this much more, it is dead.
NESTED_GRACE_MS = 1000


class Call:
    """It ends once: with its skill's result, or without waiting for the skill if it is aborted."""

    def __init__(
        self,
        request: Request,
        skill: Skill,
        replies: Replies,
        on_end: Callable[[Call, Json, bytes], None],
    ) -> None:
        self.id = request["id"]
        self.request = request
        self.skill = skill
        self.replies = replies
        self.worker: Worker | None = None
        self.has_ended = False
        self.result: Json = {}
        self.is_queued = True
        """While this is true, the skill's function has not begun, and cannot without our word."""

        self._on_end = on_end
        self._meter: Meter | None = None
        self._loop = replies.channel.bus.loop
        self._came_at = self._loop.time()
        self._queued_ms = 0
        self._deadline = self._loop.call_later(request["timeout_ms"] / 1000, self._expire)

    @property
    def meter(self) -> Meter:
        self._meter = self._meter or Meter()
        return self._meter

    @property
    def own_seconds_left(self) -> float:
        """What is left of the skill's own timeout, which a caller's deadline may have cut short."""
        began_at = self._came_at + self._queued_ms / 1000
        return max(began_at + self.skill.timeout_ms / 1000 - self._loop.time(), 0)

    def release(self) -> float:
        """Lets the skill begin. Returns until when, on the wall clock, which its process shares."""
        # The wall clock is read first, so that a freeze between the two errs on the early side.
        wall_ms = time.time() * 1000
        now = self._loop.time()
        left_ms = (self._deadline.when() - now) * 1000
        if "start_by" in self.request:
            left_ms = min(left_ms, self.request["start_by"] - clock_ms())

        self.is_queued = False
        self._queued_ms = int((now - self._came_at) * 1000)
        return int(wall_ms + left_ms)

    def end(self, result: Json, text: bytes = b"") -> None:
        """`text` is the result as its process wrote it. With it, `result` may lack the data."""
        if self.has_ended:
            return
        self.has_ended = True
        self.result = result
        self._deadline.cancel()

        if not result["ok"]:
            result = {**result, "id": self.id}
            if self.skill.secrets:
                result["error"] = self.skill.secrets.mask_error(cast(Json, result["error"]))
            if self._queued_ms:
                result["queued_ms"] = self._queued_ms
            text = encode(result).encode()

        if self._meter:
            text = b'%b,"usage":%b}' % (text[:-1], encode(self._meter.read()).encode())
        self._on_end(self, result, text)

    def abort(self, failed: Json, *, is_timeout: bool = False) -> None:
        if self.has_ended:
            return

        if self.is_queued:
            self._queued_ms = int((self._loop.time() - self._came_at) * 1000)
        self.end(unstarted(failed) if self.is_queued else failed)

        if self.worker:
            self.worker.abort(self, is_timeout=is_timeout)
        else:
            self.skill.forget(self)

    def _expire(self) -> None:
        self.abort(timed_out(), is_timeout=True)

    async def permit(self) -> Json:
        """Lets the skill begin only at a moment when the router cannot have given the call up."""
        self.is_queued = True

        while not self.has_ended:
            asked_at = clock_ms()
            if "start_by" not in self.request or asked_at < self.request["start_by"]:
                return {"ok": True, "data": {"begin_by": self.release()}}

            answer = await self._ask(may_start=True)
            if not answer.ok or self.has_ended:
                break

            # Counting from the question errs on the early side: the router counts from its answer.
            permit = cast("dict[str, float]", answer.data)
            self.request["start_by"] = asked_at + permit["start_within_ms"]

            # The router's deadline also counts the time that the request spent on its way here.
            self._deadline.cancel()
            self._deadline = self._loop.call_later(permit["timeout_ms"] / 1000, self._expire)
            self._came_at = self._deadline.when() - self.request["timeout_ms"] / 1000

        return too_old()

    async def show_parsed(self, parsed: object) -> Json:
        """Asks whether a guarded call may begin with its input as it was parsed."""
        self.is_queued = True
        answer = await self._ask(parsed_input=parsed)

        if answer.ok:
            return await self.permit()
        if answer.error.code == "SKILL_UNAVAILABLE":
            message = "No router has judged the parsed input, so the call was not started."
            return failure("OVERLOADED", message)
        if answer.error.code == "PAYLOAD_TOO_LARGE":
            message = "The input does not fit in a message once the skill's schema has parsed it."
            return failure("PAYLOAD_TOO_LARGE", message)
        return answer

    async def invoke(self, invocation: Json) -> Json:
        """A nested call goes to the router that sent this one, which its reply subject names."""
        channel = self.replies.channel
        router_id = self.replies.subject.split(".")[3] if self.replies.subject else "none"

        return await channel.requests.ask(
            subjects.nested(channel.owner, router_id),
            {**invocation, "parent": self.id},
            timeout_ms=self.request["timeout_ms"] + NESTED_GRACE_MS,
            on_timeout=failure("OUTCOME_UNKNOWN", "No answer came before the deadline."),
        )

    async def _ask(self, **question: object) -> Outcome[object]:
        if not self.replies.subject:
            return failure("SKILL_UNAVAILABLE", "The request names no router.")

        requests, body = self.replies.channel.requests, {"id": self.id, **question}
        return await requests.ask(self.replies.subject, body, timeout_ms=QUESTION_MS)
