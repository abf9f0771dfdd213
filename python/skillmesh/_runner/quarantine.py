"""Keeps an input that brings a file's process down from doing so again and again.

Nobody can tell which call it was, so each one that the process held is a suspect. The next call
with a suspect's input runs alone, in a spare process.
"""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from .._errors import failure
from .._json import Json
from .messages import interrupted, turned_away
from .tasks import spawn
from .worker import OnDeath, StartFailed, Worker, manifests_by_label

if TYPE_CHECKING:
    from .call import Call
    from .skill import Skill

MOST_SUSPECTS = 5000
SUSPECT_SECONDS = 24 * 60 * 60
MOST_SPARES = 8
IDLE_SECONDS = 30

# After these, the skill has not shown what it makes of its input.
UNFINISHED = ("EXECUTION_TIMEOUT", "CANCELLED", "SKILL_CRASHED")

Fingerprint = tuple["Skill", bytes]


def _fingerprint(call: Call) -> Fingerprint:
    text = json.dumps(call.request["input"], sort_keys=True)
    return call.skill, hashlib.sha256(text.encode()).digest()


def _has_finished(call: Call) -> bool:
    """A dry run or an undo shows nothing about the skill's own function."""
    error = cast(Json, call.result.get("error", {}))
    has_run = "op" not in call.request and call.result.get("started") is not False
    return has_run and error.get("code") not in UNFINISHED


def _crashed(call: Call, cause: str) -> Json:
    message = f"{call.skill.name} cannot handle this input. The skill's process {cause}."
    return failure("SKILL_CRASHED", message)


class Quarantine:
    def __init__(self, start_worker: Callable[[OnDeath], Worker]) -> None:
        self._start_worker = start_worker
        self._loop = asyncio.get_running_loop()
        # When each was noted, the oldest first.
        self._suspects: OrderedDict[Fingerprint, float] = OrderedDict()
        self._seats = asyncio.Semaphore(MOST_SPARES)
        self._idle: dict[Worker, asyncio.TimerHandle] = {}

    def suspect(self, call: Call, cause: str) -> Json:
        """Notes a call whose process has died, and gives its result."""
        fingerprint = _fingerprint(call)
        self._suspects[fingerprint] = self._loop.time()
        self._suspects.move_to_end(fingerprint)

        if len(self._suspects) > MOST_SUSPECTS:
            self._suspects.popitem(last=False)
        return interrupted(cause)

    def takes(self, call: Call) -> bool:
        """Runs the call alone, if it is a suspect."""
        suspects = self._suspects
        while suspects and self._loop.time() - next(iter(suspects.values())) > SUSPECT_SECONDS:
            suspects.popitem(last=False)

        if not suspects or (fingerprint := _fingerprint(call)) not in suspects:
            return False
        spawn(self._run(call, fingerprint))
        return True

    async def _run(self, call: Call, fingerprint: Fingerprint) -> None:
        async with self._seats:
            # Another call may have cleared the input meanwhile.
            is_wanted = fingerprint in self._suspects and not call.has_ended
            worker = await self._spare_for(call.skill) if is_wanted else None
            if worker is None:
                return call.skill.run_shared(call)
            if not worker.is_usable:
                return call.abort(turned_away("The skill's spare process has ended."))

            if not call.has_ended:
                await worker.run_alone(call)
                if _has_finished(call):
                    self._suspects.pop(fingerprint, None)
            self._idle[worker] = self._loop.call_later(IDLE_SECONDS, self._close, worker)

    async def _spare_for(self, skill: Skill) -> Worker | None:
        """None if it cannot be set up, as when it needs a port that the shared process holds."""
        worker = self._take_idle() or self._start_worker(_crashed)
        try:
            if not skill.was_written_as(manifests_by_label(await worker.read()).get(skill.label)):
                raise StartFailed("Its manifest has changed since the runner started.")
            if not worker.hosts(skill):
                await worker.set_up(skill)
        except StartFailed as error:
            skill.log.warn("skill_not_isolated", cause=str(error))
            worker.close()

            # Otherwise each of these calls would start a process in vain, until its note ends.
            for fingerprint in [it for it in self._suspects if it[0] is skill]:
                del self._suspects[fingerprint]
            return None
        return worker

    def _take_idle(self) -> Worker | None:
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if worker.is_usable:
                return worker
        return None

    def _close(self, worker: Worker) -> None:
        del self._idle[worker]
        worker.close()
