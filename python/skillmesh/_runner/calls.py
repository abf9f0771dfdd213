"""The calls that a runner has in flight, and what it remembers of those that have ended."""

from __future__ import annotations

import asyncio
import math
from typing import TYPE_CHECKING

from .._child.protocol import unstarted
from .._errors import cancelled, failure
from .._json import Json, decode, encode
from .call import Call
from .ledger import Ledger
from .messages import MAX_NESTING, Request, turned_away
from .tasks import spawn

if TYPE_CHECKING:
    from .replies import Replies
    from .skill import Skill


class Calls:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._running: dict[str, Call] = {}
        # Further requests that wait for the result of a running call, by that call's id.
        self._joined: dict[str, list[tuple[Request, Replies]]] = {}
        # Each depth has the full capacity, so parents cannot starve the calls that they wait for.
        self._in_flight_by_depth = [0] * (MAX_NESTING + 1)
        self._ledger = Ledger()

    @property
    def in_flight(self) -> int:
        return len(self._running)

    def answer(self, request: Request, skill: Skill | None, replies: Replies) -> None:
        """`skill` is None if it is not offered here."""
        id, op = request["id"], request.get("op")

        if op == "status":
            self._tell_status(request.get("of", ""), request, replies)
        elif op == "cancel":
            if call := self._running.get(request.get("of", "")):
                call.abort(cancelled())
            replies.send(id, {"ok": True, "data": None})
        elif id in self._running or self._ledger.get(id):
            # It has come twice, or a `status` overtook it and was told that it never started.
            self._tell_status(id, request, replies)
        elif skill is None:
            name = f"{request['skill']}@{request['version']}"
            self._refuse(request, replies, turned_away(f"This runner takes no calls to {name}."))
        elif op == "profile":
            spawn(self._profile(request, skill, replies))
        else:
            self._run(request, skill, replies)

    def _run(self, request: Request, skill: Skill, replies: Replies) -> None:
        depth = request.get("depth", 0)

        # Each router keeps to the capacity, but several together can exceed it.
        if self._in_flight_by_depth[depth] >= self._capacity:
            full = turned_away(f"The runner has {self._capacity} calls in flight.")
            return self._refuse(request, replies, full)

        self._in_flight_by_depth[depth] += 1
        call = self._running[request["id"]] = Call(request, skill, replies, self._end)
        skill.run(call)

    def _end(self, call: Call, result: Json, text: bytes) -> None:
        request = call.request
        del self._running[call.id]
        self._in_flight_by_depth[request.get("depth", 0)] -= 1

        if request.get("keep"):
            self._ledger.add(call.id, text)
        call.replies.send(call.id, result, request["timeout_ms"], text)

        for other, replies in self._joined.pop(call.id, ()):
            replies.send(other["id"], decode(text.decode()), other["timeout_ms"])

    def _refuse(self, request: Request, replies: Replies, refusal: Json) -> None:
        if request.get("keep"):
            self._ledger.add(request["id"], encode(refusal).encode())
        replies.send(request["id"], refusal)

    def _tell_status(self, of: str, request: Request, replies: Replies) -> None:
        if of in self._running:
            self._joined.setdefault(of, []).append((request, replies))
            return

        if known := self._ledger.get(of):
            result = decode(known.decode())
        else:
            result = self._unknown(request.get("age_ms", math.inf))
            # From now on, a request with this id gets the same answer, and is not run.
            self._ledger.add(of, encode(result).encode())

        # The result of a call that has just ended leaves at the end of this turn. The router would
        # count it as lost if this answer came first.
        loop = asyncio.get_running_loop()
        loop.call_soon(replies.send, request["id"], result, request["timeout_ms"])

    def _unknown(self, age_ms: float) -> Json:
        if self._ledger.may_have_forgotten(age_ms):
            return failure("OUTCOME_UNKNOWN", "The runner no longer knows what became of the call.")
        return unstarted(failure("SKILL_UNAVAILABLE", "The call never reached its runner."))

    async def _profile(self, request: Request, skill: Skill, replies: Replies) -> None:
        replies.send(request["id"], await skill.profile(request["input"]), request["timeout_ms"])
