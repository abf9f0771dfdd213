"""Acts on the runner's messages: it loads the code, sets skills up, and hands calls on."""

from __future__ import annotations

import asyncio
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextvars import copy_context
from pathlib import Path
from typing import cast

from .._answer import success
from .._errors import failure
from .._json import Json
from .call import Origin
from .calls import Calls
from .channel import Channel
from .code import Code, code_of_folder
from .executors import Executor, MainThread, SharedLoop
from .files import LoadedFiles
from .loading import cache_no_users_bytecode, import_file, import_folder
from .log import RunnerLog
from .loop import new_loop
from .protocol import TEARDOWN_SECONDS, unstarted
from .skill import HostedSkill
from .tracebacks import stack_of, summary_of

# No call has this depth, so setup and teardown never wait for a call's thread.
LIFECYCLE_DEPTH = -1


class Host:
    """`start` gives it one skill, with one call at a time. `open` gives it a file of many."""

    def __init__(self, channel: Channel, first: Json) -> None:
        self._channel = channel
        self._first = first
        self._log = RunnerLog(channel, first["log_level"])
        self._files = LoadedFiles(channel, bool(first["report_files"]))

        self._loop = new_loop()
        self._main = SharedLoop(self._loop) if first["op"] == "open" else MainThread(self._loop)
        self._calls = Calls(channel, self._main, self._log, self._files)

        self._exported: dict[str, Code] = {}
        # By `name@version`. The skill of a `start` message has no key.
        self._skills: dict[str | None, HostedSkill] = {}
        self._teardowns: list[Future[None]] = []
        # Calls see what importing the file has set, such as the precision of `decimal`.
        self._context = copy_context()

    def serve(self) -> None:
        """Runs on the main thread, where a module may set signal handlers as it is imported."""
        asyncio.set_event_loop(self._loop)
        try:
            self._load(Path(str(self._first["file"])))
        except BaseException as error:
            self._report_failure(error)
            return

        # A module that has called `asyncio.run` has left this thread with no loop.
        asyncio.set_event_loop(self._loop)
        self._main.serve()

    def listen(self, messages: Iterator[Json]) -> None:
        """Runs on a thread of its own, so that nothing a skill does keeps a message waiting."""
        try:
            for message in messages:
                self._context.run(self._handle, message)
        finally:
            # The runner may have died without a watchdog, and then nothing else ends a stuck skill.
            killer = threading.Timer(TEARDOWN_SECONDS, os.killpg, [0, signal.SIGKILL])
            killer.start()

        for key in list(self._skills):
            self._tear_down(key)
        wait(self._teardowns)
        self._main.stop()

    def _load(self, file: Path) -> None:
        first = self._first

        if first["op"] == "open":
            for exported in self._import_skills(file):
                self._channel.send({"op": "exported", "skill": exported})
            self._context = copy_context()
            self._report_ready()
        elif first.get("label") is None:
            self._set_up(first, code_of_folder(import_folder(file)))
        else:
            self._import_skills(file)
            self._set_up(first, self._code_labelled(first["label"]))

    def _import_skills(self, file: Path) -> list[Json]:
        # Only a file of skills needs pydantic. If it is missing, this import says how to get it.
        from .decorated import read_skills

        exported, self._exported = read_skills(import_file(file))
        return exported

    def _code_labelled(self, label: object) -> Code:
        if code := self._exported.get(str(label)):
            return code
        raise LookupError(f"{self._first['file']} has no skill called {label}")

    def _handle(self, message: Json) -> None:
        op, key = message.get("op"), cast("str | None", message.get("key"))

        if op == "abort":
            self._calls.abort(message["id"], bool(message.get("timed_out")))
        elif op == "sample":
            threading.Thread(target=self._sample, args=[message["duration_ms"]]).start()
        elif op == "teardown":
            self._tear_down(key)
        elif op == "setup":
            try:
                self._set_up(message, self._code_labelled(message["label"]), key)
            except LookupError as error:
                self._report_failure(error, key)
        else:
            self._run(message)

    def _run(self, request: Json) -> None:
        key = None if None in self._skills else f"{request['skill']}@{request['version']}"
        skill = self._skills.get(key)

        if skill and skill.is_ready:
            self._calls.start(request, key, skill)
        else:
            refusal = failure("SKILL_UNAVAILABLE", f"{request['skill']} is not set up here.")
            self._channel.send({"id": request["id"], **unstarted(refusal)})

    def _lifecycle_executor(self, key: str | None, skill: HostedSkill) -> Executor:
        return self._main.executor_for(key, skill.code.execute.is_async, LIFECYCLE_DEPTH)

    def _set_up(self, message: Json, code: Code, key: str | None = None) -> None:
        skill = self._skills[key] = HostedSkill(str(message["name"]), code)
        executor = self._lifecycle_executor(key, skill)

        async def job() -> None:
            try:
                with self._log.under(Origin(key)):
                    await skill.set_up(message["config"], executor)
            except BaseException as error:
                self._report_failure(error, key)
            else:
                self._report_ready(key)

        executor.submit(job)

    def _tear_down(self, key: str | None) -> None:
        if (skill := self._skills.pop(key, None)) is None:
            return

        executor = self._lifecycle_executor(key, skill)
        ended: Future[None] = Future()

        async def job() -> None:
            with self._log.under(Origin(key)):
                await skill.tear_down(executor)
            ended.set_result(None)

        self._teardowns = [ended, *(it for it in self._teardowns if not it.done())]
        executor.submit(job)

    def _report_ready(self, key: str | None = None) -> None:
        self._files.report()
        self._channel.send({"op": "ready"}, key)

    def _report_failure(self, error: BaseException, key: str | None = None) -> None:
        stack = stack_of(error)
        self._files.report(stack)
        self._channel.send({"op": "failed", "message": summary_of(error), "stack": stack}, key)

    def _sample(self, duration_ms: float) -> None:
        # Few processes are ever sampled, and each would pay for these imports as it starts.
        from .profile import sample

        self._channel.send({"op": "sampled", "outcome": success(sample(duration_ms, self._loop))})


def main() -> None:
    channel = Channel()
    messages = channel.messages()

    if first := next(messages, None):
        cache_no_users_bytecode()
        host = Host(channel, first)
        # The threads that this one starts are daemons too, so none of them delays the exit.
        threading.Thread(target=host.listen, args=[messages], daemon=True).start()
        host.serve()
