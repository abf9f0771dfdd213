"""Calls a skill's functions, and turns what they give into results."""

from __future__ import annotations

import asyncio
import importlib
import inspect
import logging
import sys
from pathlib import Path

from .. import Context, SkillError, SkillResult
from .._json import Json
from .abort import Abort

ERROR_FIELDS = ("code", "message", "suggestion", "retryable", "retry_after_ms", "details")

log = logging.getLogger("skill")


def failure(error: SkillError) -> Json:
    fields = {name: getattr(error, name) for name in ERROR_FIELDS}
    return {"ok": False, "error": {name: it for name, it in fields.items() if it is not None}}


def _from_returned(value: object) -> Json:
    if not isinstance(value, SkillResult):
        return {"ok": True, "data": value}
    if value.success and not value.error_code:
        return {"ok": True, "data": value.data}

    code = value.error_code or "EXECUTION_ERROR"
    message = value.error_message or "The skill failed."
    return failure(SkillError(code, message, suggestion=value.suggestion))


def _from_raised(error: Exception) -> Json:
    """The caller gets a crash's first line. Its traceback goes to the log and no further."""
    if isinstance(error, SkillError):
        if error.__cause__:
            log.warning("skill_failed", exc_info=error.__cause__, extra={"error_code": error.code})
        return failure(error)

    log.error("skill_crashed", exc_info=error)
    first_line = f"{type(error).__name__}: {error}".strip().splitlines()[0]
    return failure(SkillError("EXECUTION_ERROR", f"The skill failed: {first_line[:300]}"))


def _is_problem(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("expected"), str)


def _from_checked(problems: object) -> Json | None:
    if problems is None:
        return None

    # `return False` or a message must not be read as a pass.
    if not isinstance(problems, list) or not all(map(_is_problem, problems)):
        raise TypeError("check must return None, or a list of {field, expected}")
    return {"op": "refused", "problems": problems} if problems else None


class Skill:
    def __init__(self, name: str, file: Path, config: object) -> None:
        # One loop for all calls, since clients that `setup` makes are bound to theirs.
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)

        sys.path.insert(0, str(file.parent))
        self._name = name
        self._abort = Abort()
        self._module = importlib.import_module(file.stem)

        if not callable(getattr(self._module, "execute", None)):
            raise TypeError(f"{file} must define execute(inputs, deps)")
        self._deps = self._call("setup", config)

    def run(self, request: Json, ctx: Context, abort: Abort) -> Json:
        self._abort = abort
        try:
            return self._run(request, ctx)
        except asyncio.CancelledError:
            return failure(SkillError("EXECUTION_ERROR", "The skill failed: CancelledError"))
        finally:
            self._abort = Abort()

    def _run(self, request: Json, ctx: Context) -> Json:
        inputs = request["input"]
        if request.get("op") == "compensate":
            return self._compensate(inputs, ctx)

        try:
            if refusal := _from_checked(self._call("check", inputs, self._deps, ctx)):
                return refusal
        except Exception as error:
            return {**_from_raised(error), "started": False}

        if ctx.aborted.is_set():
            return {**failure(SkillError("CANCELLED", "The call has ended.")), "started": False}

        function = "dry_run" if request.get("op") == "dry_run" else "execute"
        if not hasattr(self._module, function):
            summary = f"Would call {self._name} with this input."
            return _from_returned({"summary": summary, "input": inputs})

        try:
            return _from_returned(self._call(function, inputs, self._deps, ctx))
        except Exception as error:
            return _from_raised(error)

    def close(self) -> None:
        try:
            self._call("teardown", self._deps)
        except Exception:
            log.exception("skill_teardown_failed")

    def _compensate(self, inputs: object, ctx: Context) -> Json:
        if not hasattr(self._module, "compensate"):
            return failure(SkillError("REQUEST_INVALID", "The skill has no compensate function."))

        try:
            self._call("compensate", inputs, self._deps, ctx)
        except Exception as error:
            return _from_raised(error)
        return _from_returned(None)

    def _call(self, name: str, *arguments: object) -> object:
        """Gives the function as many arguments as it takes. It may be missing, sync or async."""
        function = getattr(self._module, name, None)
        if not callable(function):
            return None

        parameters = inspect.signature(function).parameters.values()
        takes_all = any(it.kind is it.VAR_POSITIONAL for it in parameters)
        named = [it for it in parameters if it.kind < it.VAR_POSITIONAL]

        result: object = function(*(arguments if takes_all else arguments[: len(named)]))
        if not inspect.isawaitable(result):
            return result
        return self._loop.run_until_complete(self._abort.cancelling(result))
