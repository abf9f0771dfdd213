"""What can be wrong with a skill, its input and its output, in words for whoever must mend it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TYPE_CHECKING, TypedDict

from .results import SkillError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

# `contracts/schema/problems.ts` lists as many.
MOST_LISTED = 50
LONGEST_MESSAGE = 1000


class Problem(TypedDict):
    field: str
    expected: str


class Unusable(Exception):
    """The function cannot be a skill."""


class InvalidInput(Exception):
    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(problems[:MOST_LISTED])
        super().__init__(_in_words(self.problems, "the input"))


class InvalidOutput(Exception):
    def __init__(self, problems: Sequence[Problem]) -> None:
        words = _in_words(problems[:MOST_LISTED], "the output")
        super().__init__(f"The skill's output breaks its contract. {words}")


class ValidatorCrash(Exception):
    """Stands for an exception whose message may quote a secret."""


@contextmanager
def crashes_without_message(has_secrets: bool) -> Iterator[None]:
    """Masking would not do, since a message may quote a secret in part or in another form."""
    try:
        yield
    except (InvalidInput, InvalidOutput, SkillError):
        raise
    except Exception as error:
        if not has_secrets:
            raise
        crash = ValidatorCrash(f"{type(error).__name__}, whose message may quote a secret")
        raise crash.with_traceback(error.__traceback__) from None


def _in_words(problems: Sequence[Problem], whole: str) -> str:
    return "; ".join(f"{it['field'] or whole}: {it['expected']}" for it in problems)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    nearest = get_close_matches(name[:128], list(known), n=1)
    return f" (did you mean {nearest[0]}?)" if nearest else ""


def problems_of(errors: Sequence[ErrorDetails], value: object, *, masked: bool) -> list[Problem]:
    """pydantic's errors about a value. If `masked`, their messages quote no part of it."""
    errors = errors[:MOST_LISTED]
    quotable = set(_texts_in([value, *(it["input"] for it in errors)])) if masked else set()
    problems: list[Problem] = []

    for error in errors:
        message = re.sub(r"^(Value error|Assertion failed), ", "", error["msg"])
        # Only these hold words that a validator wrote, or a part of the value.
        if {"error", "tag"} & error.get("ctx", {}).keys() or "url" not in error:
            message = _without(quotable, message)

        problem = Problem(field=_field(error, value), expected=message[:LONGEST_MESSAGE])
        if problem not in problems:
            problems.append(problem)
    return problems


def _field(error: ErrorDetails, value: object) -> str:
    """A path such as `items[0].name`, without the steps that name a union's branch."""
    path = ""
    for at, step in enumerate(error["loc"], start=1):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, (list, tuple)) and isinstance(step, int) and step < len(value):
            value = value[step]
        elif at < len(error["loc"]) or error["type"] != "missing":
            continue
        path += f"[{step}]" if isinstance(step, int) else f".{step[:64]}"
    return path.removeprefix(".")[:200]


def _texts_in(value: object) -> Iterator[str]:
    waiting, seen = [value], set()
    while waiting:
        part = waiting.pop()
        if isinstance(part, (dict, list, tuple)) and id(part) not in seen:
            seen.add(id(part))
            waiting.extend(part.values() if isinstance(part, dict) else part)
        elif isinstance(part, (str, int, float)) and not isinstance(part, bool):
            yield from (str(part).strip(), repr(part).strip("'\" "))


def _without(texts: set[str], message: str) -> str:
    lowered = message.lower()
    for text in sorted((it for it in texts if it and it.lower() in lowered), key=len, reverse=True):
        # A short value, such as "a", would otherwise be found within the message's own words.
        pattern = re.escape(text) if len(text) > 3 else rf"(?<!\w){re.escape(text)}(?!\w)"
        message = re.sub(pattern, "***", message, flags=re.IGNORECASE)
    return message
