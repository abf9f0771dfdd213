"""Tracebacks as a skill's author wants to read them."""

from __future__ import annotations

from traceback import StackSummary, TracebackException, extract_tb

from .files import is_machinery, is_users
from .results import text_of


def _prune(report: TracebackException) -> None:
    frames = [it for it in report.stack if not is_machinery(it.filename)]
    report.stack = StackSummary.from_list(frames)

    members = getattr(report, "exceptions", None) or ()
    for linked in (report.__cause__, report.__context__, *members):
        if linked:
            _prune(linked)


def stack_of(error: BaseException) -> str:
    report = TracebackException.from_exception(error)
    _prune(report)
    return "".join(report.format()).rstrip()


def summary_of(error: BaseException) -> str:
    """One line, which starts with the place in the user's code if there is one."""
    places = [(it.filename, it.lineno) for it in extract_tb(error.__traceback__)]
    text = text_of(error)

    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
        text = error.msg
    elif isinstance(error, SystemExit) and isinstance(error.code, int):
        text = f"exit code {error.code}"

    own = [f"{file}:{line}" for file, line in places if is_users(file)]
    return ": ".join(filter(None, [*own[-1:], type(error).__name__, " ".join(text.split())]))
