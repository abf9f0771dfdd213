"""Validates a result as pydantic does, but without the conversions that change a value.

Strict mode would not do. It also refuses a dict for a dataclass, and ISO text for a date.
"""

from __future__ import annotations

import datetime
from collections.abc import Callable
from contextlib import ExitStack
from decimal import Decimal
from typing import Any

from pydantic_core import PydanticCustomError, PydanticKnownError, SchemaValidator
from pydantic_core import core_schema as core

from .._json import encode
from .adapters import NOT_SCHEMAS, TIMESTAMP, CoreSchema, parts_of

LEFT_AS_IS = (*NOT_SCHEMAS, "serialization", "keys_schema")


def lossless_validator(schema: CoreSchema) -> SchemaValidator:
    with ExitStack() as undo:
        # For a class that is complete, pydantic would take the class's own validator.
        for cls in (it["cls"] for it in parts_of(schema) if it["type"] in ("model", "dataclass")):
            if vars(cls).get("__pydantic_complete__"):
                cls.__pydantic_complete__ = False
                undo.callback(setattr, cls, "__pydantic_complete__", True)
        return SchemaValidator(_checked(schema))


def _checked(schema: Any) -> Any:
    """A copy of a core schema, with a check before each type that converts."""
    if isinstance(schema, (list, tuple)):
        return type(schema)(map(_checked, schema))
    if not isinstance(schema, dict):
        return schema
    if not isinstance(schema.get("type"), str):
        return {key: _checked(it) for key, it in schema.items()}

    copy = {key: it if key in LEFT_AS_IS else _checked(it) for key, it in schema.items()}
    if keys := schema.get("keys_schema"):
        copy["keys_schema"] = core.no_info_wrap_validator_function(_key, keys)

    kind = schema["type"]
    if kind == "enum" and schema.get("sub_type") in ("int", "float"):
        kind = "float"
    if kind not in CHECKS:
        return copy
    return core.no_info_before_validator_function(CHECKS[kind], copy, ref=copy.pop("ref", None))


def _no_text(error: core.ErrorType, value: object) -> object:
    if isinstance(value, (str, bytes)):
        raise PydanticKnownError(error)
    return value


def _integer(value: object) -> object:
    """Past 2**53, a float's digits are not those of the integer that pydantic would make of it."""
    if isinstance(value, float) and abs(value) > 2**53:
        return Decimal(str(value))
    return _no_text("int_type", value)


def _time(value: object) -> object:
    """pydantic would guess the unit and the zone of a number."""
    if isinstance(value, (str, int, float, Decimal)) and TIMESTAMP.fullmatch(str(value)):
        raise PydanticCustomError("number_as_time", "Input should be ISO 8601, and not a number")
    return value


def _key(key: object, validate: Callable[[object], object]) -> object:
    """A key is written as text again, so "7" may stand for 7, but "007" may not."""
    valid = validate(key)
    if isinstance(valid, (datetime.date, datetime.time, datetime.timedelta)):
        _time(key)
    if isinstance(key, str) and isinstance(valid, (int, float)) and encode(valid) != key:
        raise PydanticCustomError("respelt_key", "A key should be a number in its plain spelling")
    return valid


CHECKS: dict[str, Callable[[object], object]] = {
    "int": _integer,
    "float": lambda it: _no_text("float_type", it),
    "bool": lambda it: _no_text("bool_type", it),
    **dict.fromkeys(("date", "datetime", "time", "timedelta"), _time),
}
