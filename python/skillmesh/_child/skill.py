"""The life of a skill: its setup, the steps of each call, and its teardown."""

from __future__ import annotations

import asyncio
import logging
import time
from concurrent.futures import Future
from functools import partial
from typing import cast

from .._errors import failure
from .._json import Json
from .call import Call
from .code import Code, Function
from .context import CallContext
from .executors import Executor
from .protocol import unstarted
from .results import Refusal, from_raised, from_returned, refuse_problems

log = logging.getLogger("skill")


class HostedSkill:
    def __init__(self, name: str, code: Code) -> None:
        self.code = code
        self._name = name
        self._deps: object = None
        self._setup_ended: Future[None] = Future()
        self.is_ready = False

    async def set_up(self, config: object, executor: Executor) -> None:
        try:
            if self.code.setup:
                self._deps = await executor.call_here(partial(self.code.setup, config))
            self.is_ready = True
        finally:
            self._setup_ended.set_result(None)

    async def tear_down(self, executor: Executor) -> None:
        try:
            await executor.wait(self._setup_ended)
            if self.is_ready and self.code.teardown:
                await executor.call_here(partial(self.code.teardown, self._deps))
        except BaseException:
            log.exception("skill_teardown_failed")

    def function_for(self, op: object) -> Function | None:
        if op == "compensate":
            return self.code.compensate
        return self.code.dry_run if op == "dry_run" else self.code.execute

    async def run(self, call: Call, executor: Executor) -> Json:
        """Never raises: even `sys.exit()` costs only the call that made it."""
        op = call.request.get("op")
        function = self.function_for(op)
        if op == "compensate" and not function:
            return unstarted(failure("REQUEST_INVALID", "The skill has no compensate function."))

        ctx = CallContext(call, self._deps)
        started = False
        try:
            inputs = await self._admit(call, ctx, executor)
            started = True
            result = await self._perform(function, inputs, call, ctx, executor)
        except Refusal as refusal:
            result = refusal.result
        except BaseException as error:
            is_abort = isinstance(error, asyncio.CancelledError) and call.aborted.is_set()
            result = call.aborted_result() if is_abort else from_raised(error)

        try:
            return ctx.sealed(result if started else unstarted(result))
        except BaseException as error:
            return from_raised(error)

    async def _admit(self, call: Call, ctx: CallContext, executor: Executor) -> Json:
        """The input as the skill's functions take it. Raises Refusal if the call must not begin."""
        await _get_permit(call, executor)

        sent = cast(Json, call.request["input"])
        inputs = self.code.parse(sent)
        if call.request.get("guarded") and (changed := self.code.changes(sent, inputs)):
            await _ask(call, executor, "parsed", input=changed)

        if (check := self.code.check) and call.request.get("op") != "compensate":
            problems = await executor.call(check.bind(inputs, ctx), check.is_async)
            refuse_problems(problems)

        # Parsing or checking may have taken so long that the router has given the call up.
        await _get_permit(call, executor)
        return inputs

    async def _perform(
        self,
        function: Function | None,
        inputs: Json,
        call: Call,
        ctx: CallContext,
        executor: Executor,
    ) -> Json:
        if not function:
            summary = f"Would call {self._name} with this input."
            return from_returned({"summary": summary, "input": call.request["input"]})

        returned = await executor.call(function.bind(inputs, ctx), function.is_async)
        return function.result_of(returned)


async def _ask(call: Call, executor: Executor, op: str, **fields: object) -> Json:
    answer = await executor.wait(call.channel.ask(op, call.id, **fields))
    if not answer["ok"]:
        raise Refusal({"ok": False, "error": answer["error"]})
    return cast(Json, answer.get("data"))


async def _get_permit(call: Call, executor: Executor) -> None:
    while not call.aborted.is_set():
        if call.begin_by is None or time.time() * 1000 < call.begin_by:
            return

        permit = await _ask(call, executor, "permit")
        call.begin_by = cast("float | None", permit.get("begin_by"))

    raise Refusal(call.aborted_result())
