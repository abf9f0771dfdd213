"""The values that routers bind from the user zone, which must stay out of the log."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from .._json import Json, decode, encode
from .masking import Span, spans_of
from .spellings import WORD, spellings_of

# A line can come after its call has ended: from a task that goes on, or through a pipe.
MOST_ENDED = 256
# Every line is searched for all of them, so large values are forgotten sooner.
MOST_ENDED_CHARACTERS = 512 * 1024

READS_USER_ZONE = re.compile(r"\{\{.*(?<![\w.])user\s*[.\[]", re.DOTALL)
LONG_PIECE = re.compile(r"[^\s=:]{8,}")


def private_fields(manifest: Json) -> list[str]:
    """The bound fields that come from the user zone, or that the schema marks as sensitive."""
    bind, schema = manifest.get("bind"), manifest.get("input_schema")
    if not isinstance(bind, dict):
        return []

    return [
        field
        for field, template in bind.items()
        if READS_USER_ZONE.search(str(template))
        or _is_marked(_at(schema, ["properties", field]), schema, set())
    ]


def _at(value: object, path: list[str]) -> object:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _is_marked(part: object, root: object, followed: set[str]) -> bool:
    if isinstance(part, list):
        return any(_is_marked(it, root, followed) for it in part)
    if not isinstance(part, dict):
        return False
    if part.get("format") == "password" or any(
        map(part.get, ("x-sensitive", "sensitive", "writeOnly"))
    ):
        return True

    inner = list(part.values())
    if isinstance(reference := part.get("$ref"), str) and reference not in followed:
        followed.add(reference)
        inner.append(_at(root, reference.split("/")[1:]))
    return _is_marked(inner, root, followed)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(inner)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
        # A skill may log the token of `Bearer TOKEN` or `key=TOKEN` alone.
        yield from (it for it in LONG_PIECE.findall(str(value)) if not WORD.fullmatch(it))


class BoundValues:
    """Those of the calls in flight, and of the calls that ended last.

    They are kept for the whole runner, since a print cannot be traced to one call.
    """

    def __init__(self) -> None:
        # All three go by the values' JSON. `_ended` has the oldest first.
        self._in_flight: Counter[str] = Counter()
        self._ended: dict[str, None] = {}
        self._spellings: dict[str, set[str]] = {}
        self._ended_characters = 0

    def hold(self, inputs: object, fields: list[str]) -> str:
        """Returns what to `release` when the work on this input has ended."""
        key = encode({field: _at(inputs, [field]) for field in fields})
        self._in_flight[key] += 1

        if key in self._ended:
            del self._ended[key]
            self._ended_characters -= len(key)
        return key

    def release(self, key: str) -> None:
        self._in_flight[key] -= 1
        if self._in_flight[key] > 0:
            return

        del self._in_flight[key]
        self._ended[key] = None
        self._ended_characters += len(key)

        while len(self._ended) > MOST_ENDED or (
            self._ended_characters > MOST_ENDED_CHARACTERS and len(self._ended) > 1
        ):
            oldest = next(iter(self._ended))
            del self._ended[oldest]
            self._spellings.pop(oldest, None)
            self._ended_characters -= len(oldest)

    def spans_in(self, text: str) -> list[Span]:
        keys = (*self._in_flight, *self._ended)
        return spans_of((it for key in keys for it in self._spell(key) if it in text), text)

    def _spell(self, key: str) -> set[str]:
        """The spellings are worked out only if something is logged."""
        if key not in self._spellings:
            texts = set(_texts_in(decode(key)))
            self._spellings[key] = {
                it for one in texts for it in spellings_of(one, keep_words=True)
            }
        return self._spellings[key]
