"""The calls in flight. Each gets exactly one result, once its work has ended."""

from __future__ import annotations

import threading
import time
from typing import NamedTuple, cast

from .._errors import failure
from .._json import Json
from .call import Call, Origin
from .channel import Channel, TooLarge
from .executors import Executor, Job, MainThread, SharedLoop
from .files import LoadedFiles
from .log import BoundLogger, RunnerLog
from .protocol import STUCK_SECONDS, unstarted
from .results import not_json
from .skill import HostedSkill

WATCH_SECONDS = 0.05
# Work that goes on for this long after its abort is named in the log.
ABORT_GRACE_SECONDS = 1
REMEDY = "Look at ctx.aborted, and do not block in an async function, so that it stops in time."


class OpenCall(NamedTuple):
    call: Call
    executor: Executor
    job: Job


class Calls:
    def __init__(
        self, channel: Channel, main: MainThread | SharedLoop, log: RunnerLog, files: LoadedFiles
    ) -> None:
        self._channel = channel
        self._main = main
        self._log = log
        self._files = files
        self._open: dict[object, OpenCall] = {}
        self._busy = threading.Event()
        self._is_stuck = False

        threading.Thread(target=self._watch, daemon=True).start()

    def start(self, request: Json, key: str | None, skill: HostedSkill) -> None:
        call = Call(request, key, self._channel)
        function = skill.function_for(request.get("op")) or skill.code.execute
        depth = cast(int, request.get("depth", 0))
        executor = self._main.executor_for(key, function.is_async, depth)

        async def job() -> None:
            if not call.take_up():
                return

            with self._log.under(Origin(key, call), alone=executor is self._main):
                result = await skill.run(call, executor)

            self._files.report()
            self._finish(call, result)
            executor.deliver(self._channel)

        self._open[call.id] = OpenCall(call, executor, job)
        if not self._busy.is_set():
            self._busy.set()
        executor.submit(job)

    def abort(self, call_id: object, timed_out: bool) -> None:
        if found := self._open.get(call_id):
            call, executor, job = found

            if call.abort(timed_out):
                executor.withdraw(job)
                self._finish(call, unstarted(call.aborted_result()))
                self._channel.flush()

    def _finish(self, call: Call, result: Json) -> None:
        def queue(outcome: Json) -> None:
            waited = {"queued_ms": call.queued_ms} if call.queued_ms else {}
            # The Python runner passes a success on unparsed if it starts with `id` and `ok`.
            self._channel.queue({"id": call.id, **outcome, **waited})

        try:
            queue(result)
        except TooLarge:
            queue(failure("PAYLOAD_TOO_LARGE", "The skill's output does not fit in a message."))
        except BaseException as flaw:
            # Writing a value may run the user's code, which can raise anything.
            queue(not_json(flaw))

        self._open.pop(call.id, None)

    def _watch(self) -> None:
        """Does what must go on while a skill blocks the event loop. It sleeps between calls."""
        while self._busy.wait():
            time.sleep(WATCH_SECONDS)
            self._busy.clear()

            now = time.monotonic()
            for call, _, _ in self._open.copy().values():
                self._busy.set()
                call.report_if_queued(now)
                _warn_if_abort_ignored(call, now)

            self._report_if_stuck()
            self._channel.flush()

    def _report_if_stuck(self) -> None:
        """A call that is stuck shows by its missing result. Code outside any call does not."""
        if isinstance(self._main, SharedLoop) and not self._is_stuck:
            self._is_stuck = self._main.seconds_held_by_no_job() > STUCK_SECONDS
            if self._is_stuck:
                self._channel.queue({"op": "stuck"})


def _warn_if_abort_ignored(call: Call, now: float) -> None:
    if call.aborted_at is not None and now - call.aborted_at > ABORT_GRACE_SECONDS:
        call.aborted_at = None
        log = BoundLogger(Origin(call.key, call))
        log.warning("skill_ignored_abort", extra={"remedy": REMEDY})
