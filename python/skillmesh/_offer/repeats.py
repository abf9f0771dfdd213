"""Whether a router could take two inputs for the same. If that is unclear, they count as such."""

from __future__ import annotations

from contextlib import suppress

from .._json import NOT_JSON, Json, decode
from .schemas import object_in, properties_of
from .text import canonical_json
from .tool import Tool


def may_be_same(tool: Tool, one: Json, other: Json) -> bool:
    fields = properties_of(tool.parameters).items()
    defaults = tool.input_of({name: object_in(it).get("default") for name, it in fields})
    one, other = (_given(defaults) | _given(it) for it in (one, other))
    try:
        return one.keys() == other.keys() and _alike(one, other)
    except RecursionError:
        return True


def _alike(one: object, other: object) -> bool:
    one, other = _unquoted(one), _unquoted(other)

    if isinstance(one, dict) and isinstance(other, dict):
        # A field that only one of them gives may have its default.
        shared = _given(one).keys() & _given(other).keys()
        return all(_alike(one[name], other[name]) for name in shared)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_alike, one, other))
    return canonical_json(one) == canonical_json(other)


def _given(fields: Json) -> Json:
    """A router leaves out an optional field that is null."""
    return {name: value for name, value in fields.items() if value is not None}


def _unquoted(value: object) -> object:
    """A router reads a number, a boolean, a list or an object that a model sent as text."""
    if isinstance(value, str):
        with suppress(*NOT_JSON):
            return decode(value)
    return value
