"""Puts `***` in place of secrets."""

from __future__ import annotations

import string
from collections.abc import Callable, Iterable

from .._json import Json, encode
from .spellings import SHORTEST_SECRET, spellings_of

MASK = "***"

Mask = Callable[[str], str]
Span = tuple[int, int]

# Unlike `str.lower`, this keeps every character in its place.
LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def spans_of(spellings: Iterable[str], text: str) -> list[Span]:
    spans = []
    for spelling in spellings:
        end = 0
        while (start := text.find(spelling, end)) >= 0:
            end = start + len(spelling)
            spans.append((start, end))
    return spans


def hide(text: str, spans: list[Span]) -> str:
    """Spans that overlap are hidden as one, so that hiding one never leaves the rest of another."""
    pieces: list[str] = []
    done = 0

    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += (text[done:start], MASK)
        done = max(done, end)
    return "".join(pieces) + text[done:]


def masked(value: object, mask: Mask) -> object:
    """A copy of JSON data, with its keys masked too. A number that holds a secret becomes text."""
    if isinstance(value, list):
        return [masked(it, mask) for it in value]
    if isinstance(value, dict):
        return {mask(key): masked(it, mask) for key, it in value.items()}

    text = value if isinstance(value, str) else encode(value)
    hidden = mask(text)
    return value if hidden == text else hidden


class Secrets:
    """The values of variables, which are found in upper and lower case alike."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._spellings: set[str] = set()
        self.add(values)

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def add(self, values: Iterable[str]) -> None:
        for value in values:
            self._spellings.update(it.translate(LOWER_CASE) for it in spellings_of(value))

    def spans_in(self, text: str) -> list[Span]:
        return spans_of(self._spellings, text.translate(LOWER_CASE)) if self._spellings else []

    def mask(self, text: str) -> str:
        return hide(text, self.spans_in(text))

    def mask_error(self, error: Json) -> Json:
        """Programs act on the code, so that stays."""
        fields = {it: error[it] for it in ("message", "suggestion", "details") if it in error}
        if error["code"] == "EXECUTION_ERROR":
            fields["message"] = self._mask_cut_end(str(error["message"]))
        return {**error, **{name: masked(it, self.mask) for name, it in fields.items()}}

    def _mask_cut_end(self, text: str) -> str:
        """The first line of a crash is cut short, which may leave the start of a secret."""
        uncut = text.removesuffix("…")
        lowered = uncut.translate(LOWER_CASE)
        earliest = max(len(uncut) - max(map(len, self._spellings), default=0), 0)

        for start in range(earliest, len(uncut) - SHORTEST_SECRET + 1):
            end = lowered[start:]
            if any(it.startswith(end) for it in self._spellings):
                return hide(uncut, [*self.spans_in(uncut), (start, len(uncut))])
        return text
