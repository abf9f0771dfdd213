"""Turns what a skill's functions return or raise into results."""

from __future__ import annotations

import logging
from collections.abc import Iterator

from .._errors import failure
from .._json import Json
from .._skills.results import SkillError, SkillResult

ERROR_FIELDS = ("code", "message", "suggestion", "retryable", "retry_after_ms", "details")

log = logging.getLogger("skill")


class Refusal(Exception):
    """Ends a call with this result, before its function has begun."""

    def __init__(self, result: Json) -> None:
        self.result = result


def not_json(flaw: BaseException) -> Json:
    return failure("OUTPUT_INVALID", f"The skill's output is not JSON: {text_of(flaw)}.")


def _from_skill_error(error: SkillError) -> Json:
    """What the skill has left out stays out, since the manifest may declare it."""
    fields = {name: getattr(error, name, None) for name in ERROR_FIELDS}
    return {"ok": False, "error": {name: it for name, it in fields.items() if it is not None}}


def from_returned(value: object) -> Json:
    if not isinstance(value, SkillResult):
        return {"ok": True, "data": value}
    if value.success and not value.error_code:
        return {"ok": True, "data": value.data}

    code = value.error_code or "EXECUTION_ERROR"
    message = value.error_message or "The skill failed."
    return _from_skill_error(SkillError(code, message, suggestion=value.suggestion))


def _leaves(error: BaseException) -> Iterator[BaseException]:
    # By name, since anyio raises a class of this name where Python is too old to have its own.
    if any(it.__name__ == "BaseExceptionGroup" for it in type(error).__mro__):
        for member in getattr(error, "exceptions", ()):
            yield from _leaves(member)
    else:
        yield error


def text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def first_line(error: BaseException) -> str:
    text = text_of(error).strip()
    return f"{type(error).__name__}: {text.splitlines()[0]}" if text else type(error).__name__


def from_raised(error: BaseException) -> Json:
    """The caller gets a crash's first line. Its traceback goes to the log and no further.

    A group of exceptions, as from a TaskGroup, is a crash if any of its members is one.
    """
    leaves = list(_leaves(error))
    # A subclass that never calls SkillError's constructor has no code.
    crashes = [it for it in leaves if not (isinstance(it, SkillError) and hasattr(it, "code"))]
    first = (crashes or leaves)[0]

    if isinstance(first, SkillError) and not crashes:
        if first.__cause__:
            log.warning("skill_failed", exc_info=first.__cause__, extra={"error_code": first.code})
        return _from_skill_error(first)

    log.error("skill_crashed", exc_info=error)
    message = f"The skill failed: {first_line(first)[:300]}"
    return _from_skill_error(SkillError("EXECUTION_ERROR", message))


def _is_problem(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("expected"), str)


def refuse_problems(problems: object) -> None:
    if problems is None:
        return

    # `return False` or a message must not be read as a pass.
    if not isinstance(problems, list) or not all(map(_is_problem, problems)):
        raise TypeError("check must return None, or a list of {field, expected}")
    if problems:
        # The runner words the error, as it does for a skill in any other language.
        raise Refusal({"op": "refused", "problems": problems})
