"""A router's requests, and the results that the runner gives in its own name."""

from __future__ import annotations

from typing import TypedDict

from .._child.protocol import unstarted
from .._errors import failure
from .._json import Json

MAX_NESTING = 16
MOST_PROBLEMS_LISTED = 50

OPS = ("dry_run", "compensate", "cancel", "status", "profile")
NUMBER = (int, float)


class Request(TypedDict, total=False):
    """The fields that the runner reads. The skill's process gets all the others too."""

    id: str
    op: str
    skill: str
    version: str
    call_id: str
    trace_id: str
    input: object
    timeout_ms: float
    start_by: float
    begin_by: float
    depth: int
    keep: bool
    progress: bool
    of: str
    age_ms: float


def is_request(value: object) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("id"), str)
        and isinstance(value.get("skill"), str)
        and isinstance(value.get("version"), str)
        and isinstance(value.get("call_id"), str)
        and isinstance(value.get("trace_id"), str)
        and isinstance(value.get("timeout_ms"), NUMBER)
        and isinstance(value.get("start_by", 0), NUMBER)
        and isinstance(value.get("age_ms", 0), NUMBER)
        and isinstance(value.get("of", ""), str)
        and isinstance(depth := value.get("depth", 0), int)
        and 0 <= depth <= MAX_NESTING
        and "input" in value
        and ("op" not in value or value["op"] in OPS)
    )


def turned_away(why: str) -> Json:
    """It may go to another runner. SKILL_UNAVAILABLE would count against the breaker."""
    return unstarted(failure("OVERLOADED", why))


def malformed() -> Json:
    return unstarted(failure("REQUEST_INVALID", "The request is not one of this protocol."))


def timed_out() -> Json:
    return failure("EXECUTION_TIMEOUT", "The skill did not finish before the deadline.")


def too_old() -> Json:
    return failure("OVERLOADED", "The call reached its skill too late, and was not started.")


def interrupted(cause: str) -> Json:
    """Nobody knows how far the skill had got."""
    return failure(
        "EXECUTION_ERROR", f"The skill's process {cause}.", details={"interrupted": True}
    )


def from_problems(problems: list[Json]) -> Json:
    """Words what a skill's `check` has found, as routers word a breach of the schema."""
    fields = [
        {"field": it.get("field", ""), "kind": "invalid", "expected": it["expected"]}
        for it in problems[:MOST_PROBLEMS_LISTED]
    ]
    lines = [f"{it['field'] or 'the input'}: expected {it['expected']}" for it in fields]
    if len(problems) > len(fields):
        lines.append("and more")

    return unstarted(failure("INPUT_INVALID_FORMAT", "; ".join(lines), details={"fields": fields}))
