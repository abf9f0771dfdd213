"""Sends whatever is logged to the runner's log, under the skill and the call that logged it."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from .._json import NOT_JSON, encode
from .call import Call, Origin, origin
from .channel import Channel
from .results import text_of
from .tracebacks import stack_of

LEVELS = {"trace": 10, "debug": 10, "info": 20, "warn": 30, "error": 40}

# Any other attribute of a record came from `extra`.
RECORD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}

log = logging.getLogger("skill")


def loggable(value: object) -> object:
    """A field that is not JSON is logged as text, rather than lose its line."""
    try:
        encode(value)
    except NOT_JSON:
        return repr(value)
    return value


class BoundLogger(logging.Logger):
    """Logs under one origin from anywhere, even from a thread that has no context variables."""

    def __init__(self, bound: Origin) -> None:
        super().__init__(log.name)
        self.parent = log
        self._origin = bound

    def handle(self, record: logging.LogRecord) -> None:
        token = origin.set(self._origin)
        try:
            super().handle(record)
        finally:
            origin.reset(token)


class RunnerLog(logging.Handler):
    def __init__(self, channel: Channel, level: object) -> None:
        super().__init__()
        self._only_call: Call | None = None
        self._channel = channel

        logging.getLogger().addHandler(self)
        logging.getLogger().setLevel(LEVELS.get(str(level), logging.CRITICAL))
        os.register_at_fork(after_in_child=self._leave_channel)

    @contextmanager
    def under(self, current: Origin, *, alone: bool = False) -> Iterator[None]:
        """If the call is alone in the process, threads that the skill starts log under it too."""
        token = origin.set(current)
        self._only_call = current.call if alone else None
        try:
            yield
        finally:
            self._only_call = None
            origin.reset(token)

    def handle(self, record: logging.LogRecord) -> bool:
        """Takes no lock, unlike other handlers.

        A finalizer may log while its thread writes to the channel. It would wait for ever for a
        thread that held this handler's lock and waited for the channel.
        """
        is_wanted = bool(self.filter(record))
        if is_wanted:
            self.emit(record)
        return is_wanted

    def emit(self, record: logging.LogRecord) -> None:
        try:
            extra = vars(record).keys() - RECORD_FIELDS
            line = {name: loggable(getattr(record, name)) for name in extra}

            key, call = origin.get()
            if call := call or self._only_call:
                line.update(trace_id=call.request["trace_id"], call_id=call.request["call_id"])

            # pino's levels lie ten above Python's.
            line.update(level=record.levelno + 10, msg=record.getMessage())

            if record.exc_info and (error := record.exc_info[1]) is not None:
                line["err"] = {"message": text_of(error), "stack": stack_of(error)}
            self._channel.send({"op": "log", "line": line}, key)
        except Exception:
            self.handleError(record)

    def _leave_channel(self) -> None:
        """A fork's writes could land in the middle of ours, so it prints its lines instead."""
        logging.getLogger().removeHandler(self)
        logging.basicConfig()
