"""One process in which a file's skills run, and the calls that it has not answered yet."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from .._child.protocol import STUCK_SECONDS, TEARDOWN_SECONDS
from .._errors import failure
from .._json import Json, decode
from .messages import from_problems, turned_away
from .process import Process
from .tasks import spawn

if TYPE_CHECKING:
    from .bound_values import BoundValues
    from .call import Call
    from .log import Log
    from .skill import Skill

START_SECONDS = 120
PROFILE_GRACE_SECONDS = 5
MOST_UNREAD_BYTES = 256 * 2**20

# A skill's output goes on unparsed. Parsing a large one would hold up the heartbeats.
SUCCESS = re.compile(rb'\{"id":"([\w-]+)","ok":true,')

USAGE_REMEDY = "Give it input_tokens, output_tokens or cost_usd, as numbers of 0 or more."


OnDeath = Callable[["Call", str], Json]
"""Gives the result of a call that may have begun, from the cause of its process's end."""


def manifests_by_label(exported: list[Json]) -> dict[object, object]:
    return {it["label"]: cast(Json, it["manifest"]).get("data") for it in exported}


class StartFailed(Exception):
    """The file could not be loaded, or a skill could not be set up."""

    def __init__(self, message: str, stack: str = "", *, ended_process: bool = False) -> None:
        super().__init__(message)
        self.stack = stack or message
        self.ended_process = ended_process


class Worker:
    def __init__(
        self,
        path: str,
        log: Log,
        bound: BoundValues,
        may_retire: Callable[[], bool],
        on_death: OnDeath,
    ) -> None:
        self.spent = asyncio.Event()
        """Set once it takes no new calls: it has ended, or has been retired or closed."""
        self._log = log
        self._bound = bound
        self._may_retire = may_retire
        self._on_death = on_death
        self._loop = asyncio.get_running_loop()

        self._exported: list[Json] = []
        self._is_loaded = False
        # These two go by the skill's key. The process itself has none.
        self._starting: dict[object, asyncio.Future[StartFailed | None]] = {}
        self._skills: dict[object, Skill] = {}
        # These go by the request's id. An aborted call stays until its work has ended.
        self._calls: dict[object, Call] = {}
        self._bound_keys: dict[object, str] = {}
        self._stuck_timers: dict[object, asyncio.TimerHandle] = {}
        self._stuck: set[object] = set()
        self._emptied: asyncio.Event | None = None
        self._sampled: asyncio.Future[Json] | None = None

        self._process = Process(self._receive, self._log_print)
        first = {"op": "open", "file": path, "log_level": log.level, "report_files": False}
        self.ended = spawn(self._run(first))

    @property
    def is_usable(self) -> bool:
        return self._process.is_listening and not self.spent.is_set()

    async def read(self) -> list[Json]:
        """What the file exports. Raises StartFailed if it cannot be loaded."""
        if not self._is_loaded:
            await self._until_ready(None, "Loading")
            self._is_loaded = True
        return self._exported

    def hosts(self, skill: Skill) -> bool:
        return skill.key in self._skills

    async def set_up(self, skill: Skill) -> None:
        """Raises StartFailed with the cause."""
        self._skills[skill.key] = skill
        about = {"key": skill.key, "label": skill.label, "name": skill.name}
        self._process.send({"op": "setup", **about, "config": skill.config.filled})
        await self._until_ready(skill.key, "setup")

    def tear_down(self, skill: Skill) -> None:
        self._process.send({"op": "teardown", "key": skill.key})

    def run(self, call: Call) -> None:
        if self._process.unread_bytes > MOST_UNREAD_BYTES:
            return call.abort(turned_away("The skill's process is not reading its calls."))

        call.worker = self
        self._calls[call.id] = call
        if fields := call.skill.private_fields:
            self._bound_keys[call.id] = self._bound.hold(call.request["input"], fields)

        call.request["begin_by"] = call.release()
        self._process.send(call.request, is_last=not call.replies.is_batch)

    async def run_alone(self, call: Call) -> None:
        """Returns when the call's work has ended."""
        self._emptied = asyncio.Event()
        self.run(call)
        if self._calls:
            await self._emptied.wait()

    def abort(self, call: Call, *, is_timeout: bool) -> None:
        """Asks the skill to stop its work on a call that has been answered."""
        self._process.send({"op": "abort", "id": call.id, "timed_out": is_timeout})
        self._watch(call, call.own_seconds_left + STUCK_SECONDS)

    async def profile(self, duration_ms: int) -> Json:
        if self._sampled:
            return failure("OVERLOADED", "A profile of it is being taken already.")

        self._sampled = self._loop.create_future()
        self._process.send({"op": "sample", "duration_ms": duration_ms})
        try:
            return await asyncio.wait_for(self._sampled, duration_ms / 1000 + PROFILE_GRACE_SECONDS)
        except asyncio.TimeoutError:
            return failure(
                "EXECUTION_TIMEOUT", "The skill's process is stuck, and gave no profile."
            )
        finally:
            self._sampled = None

    def close(self) -> None:
        self.spent.set()
        if not self._is_loaded:
            return self._process.kill("was stopped while it loaded")

        self._process.dismiss()
        self._loop.call_later(TEARDOWN_SECONDS, self._process.kill, "did not tear down in time")

    async def _until_ready(self, key: str | None, what: str) -> None:
        ready = self._starting[key] = self._loop.create_future()
        try:
            failed = await asyncio.wait_for(ready, START_SECONDS)
        except asyncio.TimeoutError:
            failed = StartFailed(f"{what} took more than {START_SECONDS} s.")
            self._retire(str(failed))
        if failed:
            raise failed

    def _watch(self, call: Call, seconds: float) -> None:
        self._stuck_timers[call.id] = self._loop.call_later(seconds, self._note_stuck, call)

    def _note_stuck(self, call: Call) -> None:
        if self.spent.is_set() or self._may_retire():
            self._stuck.add(call.id)
            self._retire(f"{call.skill.name} was still at work long after its timeout.")
        else:
            self._watch(call, STUCK_SECONDS)

    def _retire(self, cause: str) -> None:
        """Another process takes the new calls. This one ends once only stuck calls remain."""
        if not self.spent.is_set():
            self._log.error("skill_process_replaced", cause=cause)
            self.spent.set()

        for call in list(self._calls.values()):
            if call.is_queued:
                call.abort(turned_away("The skill's process is being replaced."))
        self._close_if_done()

    def _close_if_done(self) -> None:
        if len(self._stuck) == len(self._calls) and self._process.is_listening:
            self.close()

    def _receive(self, text: bytes) -> None:
        if success := SUCCESS.match(text):
            return self._settle(success[1].decode(), {"ok": True}, text)

        message = decode(text.decode())
        op = message.get("op")

        if op is None:
            self._settle(message["id"], message, text)
        elif op == "refused":
            self._settle(message["id"], from_problems(cast("list[Json]", message["problems"])))
        elif op in ("invoke", "parsed", "permit"):
            spawn(self._answer(message))
        elif op in ("queued", "progress", "report"):
            if (call := self._calls.get(message["id"])) and not call.has_ended:
                self._hear_of_call(op, call, message)
        else:
            self._hear_of_process(op, message)

    def _hear_of_call(self, op: object, call: Call, message: Json) -> None:
        report = cast(Json, message.get("report"))

        if op == "queued":
            call.is_queued = True
        elif op == "progress":
            if call.request.get("progress"):
                call.replies.report(call.id, message["progress"])
        elif "waits" in report:
            call.meter.count_waits(cast(int, report["waits"]))
        elif not call.meter.add(report["usage"]):
            call.skill.log.warn("usage_ignored", **_ids_of(call), remedy=USAGE_REMEDY)

    def _hear_of_process(self, op: object, message: Json) -> None:
        key = message.get("key")
        skill = self._skills.get(key)

        if op == "log":
            (skill.log if skill else self._log).forward(cast(Json, message["line"]))
        elif op == "count" and skill:
            skill.count(message["name"], message["by"])
        elif op == "exported":
            self._exported.append(cast(Json, message["skill"]))
        elif op == "ready":
            self._end_start(key, None)
        elif op == "failed":
            self._end_start(key, StartFailed(str(message["message"]), str(message["stack"])))
        elif op == "sampled" and self._sampled and not self._sampled.done():
            self._sampled.set_result(cast(Json, message["outcome"]))
        elif op == "stuck":
            self._retire("Its event loop is blocked.")

    def _end_start(self, key: object, failed: StartFailed | None) -> None:
        if (ready := self._starting.pop(key, None)) and not ready.done():
            ready.set_result(failed)

    def _settle(self, id: object, result: Json, text: bytes = b"") -> None:
        if (call := self._calls.get(id)) is None:
            return

        call.end(result, text)
        del self._calls[id]

        if id in self._bound_keys:
            self._bound.release(self._bound_keys.pop(id))
        if id in self._stuck_timers:
            self._stuck_timers.pop(id).cancel()
            self._stuck.discard(id)
        if self._emptied:
            self._emptied.set()
        if self.spent.is_set():
            self._close_if_done()

    async def _answer(self, question: Json) -> None:
        call = self._calls.get(question["parent"])

        if call is None or call.has_ended:
            answer: Json = failure("FORBIDDEN", "The call that makes this one has ended.")
        elif question["op"] == "invoke":
            answer = await call.invoke(cast(Json, question["invocation"]))
        elif question["op"] == "parsed":
            answer = await call.show_parsed(question["input"])
        else:
            answer = await call.permit()

        self._process.send({"op": "answer", "id": question["id"], "answer": answer})

    def _log_print(self, line: bytes) -> None:
        if line.strip():
            text = line.decode(errors="replace")
            self._log.info("skill_printed", **self._only_call(), text=text)

    def _only_call(self) -> Json:
        """Whose doing something is can be told only while the process has exactly one call."""
        return _ids_of(*self._calls.values()) if len(self._calls) == 1 else {}

    async def _run(self, first: Json) -> None:
        cause = await self._process.run(first)

        is_expected = self.spent.is_set() or not self._is_loaded
        if not is_expected or not all(it.has_ended for it in self._calls.values()):
            self._log.error("skill_process_ended", **self._only_call(), cause=cause)

        ended = f"The skill's process {cause}."
        for key in list(self._starting):
            self._end_start(key, StartFailed(ended, ended_process=True))
        self.spent.set()

        for id, call in list(self._calls.items()):
            if call.is_queued or call.has_ended:
                self._settle(id, turned_away(ended))
            else:
                self._settle(id, self._on_death(call, cause))


def _ids_of(call: Call) -> Json:
    return {"trace_id": call.request["trace_id"], "call_id": call.request["call_id"]}
