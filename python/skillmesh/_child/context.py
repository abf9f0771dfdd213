from __future__ import annotations

import asyncio
import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import cast

from .._json import NOT_JSON, Json, encode
from .channel import Channel

LEVELS = {"trace": 10, "debug": 10, "info": 20, "warn": 30, "error": 40}

# Any other attribute of a record came from `extra`.
RECORD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


def _loggable(value: object) -> object:
    """A field that is not JSON is logged as text, rather than lose its line."""
    try:
        encode(value)
    except NOT_JSON:
        return repr(value)
    return value


def _stack(error: BaseException) -> str:
    """The traceback, without the frames by which this package came to the skill's code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next

    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


class RunnerLog(logging.Handler):
    """Sends whatever is logged to the runner's log, under the call that is running."""

    def __init__(self, channel: Channel, level: object) -> None:
        super().__init__()
        self.call: Json = {}
        self._channel = channel

        logging.getLogger().addHandler(self)
        logging.getLogger().setLevel(LEVELS.get(str(level), logging.CRITICAL))

    def emit(self, record: logging.LogRecord) -> None:
        try:
            extra = vars(record).keys() - RECORD_FIELDS
            line = {name: _loggable(getattr(record, name)) for name in extra}

            # pino's levels lie ten above Python's.
            line.update(self.call, level=record.levelno + 10, msg=record.getMessage())

            if record.exc_info and record.exc_info[1]:
                error = record.exc_info[1]
                line["err"] = {"message": str(error), "stack": _stack(error)}
            self._channel.send({"op": "log", "line": line})
        except Exception:
            self.handleError(record)


class Counters:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def increment(self, name: str, by: float = 1) -> None:
        # The runner ignores an amount that is no number, and says so in its log.
        self._channel.send({"op": "count", "name": name, "by": _loggable(by)})


class Meter:
    def __init__(self, channel: Channel, call: object) -> None:
        self._channel = channel
        self._call = call

    def add(self, **amounts: float | Decimal) -> None:
        # The runner ignores what is not a usage, and says so in its log.
        plain = {name: float(it) if isinstance(it, Decimal) else it for name, it in amounts.items()}
        self._report({"usage": _loggable(plain)})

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
        self._channel.send({"op": "report", "id": self._call, "report": report})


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
    def __init__(self, channel: Channel, request: Json) -> None:
        self.trace_id = str(request["trace_id"])
        self.idempotency_key = cast("str | None", request.get("idempotency_key"))
        self.aborted = channel.aborts[request["id"]].event
        self.log = logging.getLogger("skill")
        self.metrics = Counters(channel)
        self.usage = Meter(channel, request["id"])
        self.task = TaskView(cast("dict[str, Json]", request.get("context", {})).get("task", {}))
        self.notes: Json = {}
        self._channel = channel
        self._id = request["id"]

    def sealed(self, result: Json) -> Json:
        """The result, with what the skill has left for the router."""
        if not self.task.written and not self.notes:
            return result

        notes = {str(key): _loggable(value) for key, value in self.notes.items()}
        return {**result, "context": {"task": self.task.written, "skill": notes}}

    def progress(self, progress: Json) -> None:
        self._channel.send({"op": "progress", "id": self._id, "progress": _loggable(progress)})

    def invoke(self, skill: str, inputs: object, **options: object) -> Json:
        return self._channel.invoke(self._id, {**options, "skill": skill, "input": inputs}).result()

    async def ainvoke(self, skill: str, inputs: object, **options: object) -> Json:
        answer = self._channel.invoke(self._id, {**options, "skill": skill, "input": inputs})
        return await asyncio.wrap_future(answer)
