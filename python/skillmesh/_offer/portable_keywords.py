"""The keywords of one schema, without its subschemas, in a form that providers accept."""

from __future__ import annotations

from collections.abc import Callable

from .._json import LongDecimal
from .portable_pattern import is_portable_pattern
from .schemas import Schema, as_list, distinct, list_in, required_of
from .text import compact_json

MAX_SAFE_INTEGER = 2**53 - 1

TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
# OpenAI knows these, and may refuse a request that names another.
FORMATS = ("date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
# In draft 4 and OpenAPI 3.0, the first of each pair is a flag on the second.
EXCLUSIVE_BOUNDS = (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum"))


def _is_type(value: object) -> bool:
    return value != [] and all(name in TYPES for name in as_list(value))


def _is_bound(value: object) -> bool:
    """A provider would round a long number, so a bound that is one is left to the router."""
    return type(value) is float or (type(value) is int and abs(value) <= MAX_SAFE_INTEGER)


def _is_step(value: object) -> bool:
    return isinstance(value, (int, float)) and _is_bound(value) and value > 0


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value <= MAX_SAFE_INTEGER


def _holds_long_number(value: object) -> bool:
    if isinstance(value, (dict, list)):
        return any(map(_holds_long_number, value.values() if isinstance(value, dict) else value))
    if isinstance(value, (int, float)):
        return isinstance(value, LongDecimal) or abs(value) > MAX_SAFE_INTEGER
    return False


# The keywords to keep, each with a check of its value, since a hosted tool's schema may be invalid.
KEPT: dict[str, Callable[[object], bool]] = {
    "type": _is_type,
    "description": lambda value: isinstance(value, str),
    "format": lambda value: value in FORMATS,
    "pattern": is_portable_pattern,
    "minimum": _is_bound,
    "maximum": _is_bound,
    "exclusiveMinimum": _is_bound,
    "exclusiveMaximum": _is_bound,
    "multipleOf": _is_step,
    "minLength": _is_count,
    "maxLength": _is_count,
    "minItems": _is_count,
    "maxItems": _is_count,
    "required": lambda value: isinstance(value, list),
}


def portable_keywords(schema: Schema) -> Schema:
    own = {key: value for key, value in schema.items() if key in KEPT and KEPT[key](value)}

    if "type" in own and schema.get("nullable") is True:
        own["type"] = [*as_list(own["type"]), "null"]
    if isinstance(types := own.get("type"), list):
        own["type"] = distinct(types)
    if "required" in own:
        own["required"] = distinct(required_of(own))

    for exclusive, bound in EXCLUSIVE_BOUNDS:
        if schema.get(exclusive) is True and bound in own:
            own[exclusive] = own.pop(bound)

    # Constraints that a provider would round or refuse go into the description instead.
    notes = []
    choices = [schema["const"]] if "const" in schema else distinct(list_in(schema.get("enum")))
    default = schema.get("default")

    if _holds_long_number(choices) or "" in choices:
        notes.append(f"One of {compact_json(choices)}.")
    elif choices:
        own["enum"] = choices

    if _holds_long_number(default):
        notes.append(f"Default: {compact_json(default)}.")
    elif default is not None:
        own["default"] = default

    has_other_format = isinstance(schema.get("format"), str) and "format" not in own
    if has_other_format and "string" in as_list(own.get("type")):
        notes.append(f"Format: {schema['format']}.")

    if notes:
        written = [str(own["description"])] if "description" in own else []
        own["description"] = " ".join(written + notes)
    return own
