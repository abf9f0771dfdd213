"""What a skill gets as `ctx`."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from decimal import Decimal
from functools import cached_property
from typing import cast

from .._answer import Answer, as_answer
from .._errors import failure
from .._json import NOT_JSON, Json, encode
from .call import Call, Origin
from .channel import TooLarge
from .executors import is_on_shared_loop
from .log import BoundLogger, loggable


class Counters:
    def __init__(self, call: Call) -> None:
        self._call = call

    def increment(self, name: str, by: float = 1) -> None:
        # The runner ignores an amount that is no number, and says so in its log.
        self._call.channel.send({"op": "count", "name": name, "by": loggable(by)}, self._call.key)


class Meter:
    def __init__(self, call: Call) -> None:
        self._call = call

    def add(self, **amounts: float | Decimal) -> None:
        # The runner ignores what is not a usage, and says so in its log.
        plain = {name: float(it) if isinstance(it, Decimal) else it for name, it in amounts.items()}
        self._report({"usage": loggable(plain)})

    @contextmanager
    def upstream(self) -> Iterator[None]:
        self._report({"waits": 1})
        try:
            yield
        except Exception:
            self.add(upstream_errors=1)
            raise
        finally:
            self._report({"waits": -1})

    def _report(self, report: Json) -> None:
        self._call.channel.send({"op": "report", "id": self._call.id, "report": report})


class TaskView:
    def __init__(self, given: Json) -> None:
        self.written: Json = {}
        self._given = given

    def get(self, key: str) -> object:
        return self.written.get(key, self._given.get(key))

    def set(self, key: str, value: object) -> None:
        encode(value)
        self.written[key] = value


class CallContext:
    def __init__(self, call: Call, deps: object) -> None:
        request = call.request
        self.trace_id = str(request["trace_id"])
        self.idempotency_key = cast("str | None", request.get("idempotency_key"))
        self.aborted = call.aborted
        self.deps = deps
        self.metrics = Counters(call)
        self.usage = Meter(call)
        self.task = TaskView(cast("dict[str, Json]", request.get("context", {})).get("task", {}))
        self.notes: Json = {}
        self._call = call

    @cached_property
    def log(self) -> logging.Logger:
        return BoundLogger(Origin(self._call.key, self._call))

    def sealed(self, result: Json) -> Json:
        """The result, with what the skill has left for the router."""
        if not self.task.written and not self.notes:
            return result

        notes = {str(key): loggable(value) for key, value in self.notes.items()}
        return {**result, "context": {"task": self.task.written, "skill": notes}}

    def progress(self, progress: Json) -> None:
        call = self._call
        call.channel.send({"op": "progress", "id": call.id, "progress": loggable(progress)})

    def invoke(self, skill: str, inputs: object, **options: object) -> Answer[object]:
        if is_on_shared_loop():
            raise RuntimeError("ctx.invoke would block the event loop. Use `await ctx.ainvoke`.")
        return as_answer(self._nest(skill, inputs, options).result())

    async def ainvoke(self, skill: str, inputs: object, **options: object) -> Answer[object]:
        return as_answer(await asyncio.wrap_future(self._nest(skill, inputs, options)))

    def _nest(self, skill: str, inputs: object, options: Json) -> Future[Json]:
        if "async_" in options:
            options["async"] = options.pop("async_")
        given = {name: it for name, it in options.items() if it is not None}

        try:
            invocation = {**given, "skill": skill, "input": inputs}
            return self._call.channel.ask("invoke", self._call.id, invocation=invocation)
        except TooLarge:
            refusal = failure("PAYLOAD_TOO_LARGE", "The input does not fit in a message.")
        except NOT_JSON as flaw:
            refusal = failure("REQUEST_INVALID", f"The input is not JSON: {flaw}.")

        answer: Future[Json] = Future()
        answer.set_result(refusal)
        return answer
