"""A skill's values as JSON text, and back, with no digit changed."""

from __future__ import annotations

import dataclasses
import datetime
import json
import math
import re
from decimal import Decimal
from enum import Enum
from uuid import UUID
from weakref import WeakValueDictionary

Json = dict[str, object]

NOT_JSON = (TypeError, ValueError, RecursionError)

# `util/numbers.ts` has the same limit.
MAX_DIGITS = 4000
# A longer number fills one of the blocks of this size that a text can be cut into.
BLOCK = MAX_DIGITS // 2 - 1
BLOCK_OF_DIGITS = re.compile(rf"[\d.]{{{BLOCK}}}")

# The json module writes the keys 1 and "1" alike, and a reader would keep only one of them.
CONVERTED_KEY = re.compile(r'"(?:-?\d[\d.e+-]*|true|false|null)": ')

# A float keeps any number that is written in fewer characters, unless it is too near to 0.
SHORTEST_LONG_DECIMAL = 16


class LongDecimal(float):
    """It computes as the nearest float does, and keeps all its digits in `str` and on the wire."""

    _text: str

    def __new__(cls, text: str) -> LongDecimal:
        number = super().__new__(cls, text)
        number._text = text
        _long_decimals[id(number)] = number
        return number

    def __repr__(self) -> str:
        return self._text


# The json module would round these, so while any exists, `encode` writes each value itself.
_long_decimals: WeakValueDictionary[int, LongDecimal] = WeakValueDictionary()


def _read_decimal(text: str) -> float:
    number = float(text)
    if (len(text) < SHORTEST_LONG_DECIMAL and number != 0) or repr(number) == text:
        return number
    return number if Decimal(repr(number)) == Decimal(text) else LongDecimal(text)


_decoder = json.JSONDecoder(parse_float=_read_decimal)
_encoder = json.JSONEncoder(allow_nan=False)


def decode(text: str) -> Json:
    message: Json = _decoder.decode(text)
    return message


def encode(value: object) -> str:
    """Raises one of NOT_JSON if JSON would change the value."""
    try:
        # Plain data, as most is, needs no more than the json module.
        text = _written(value) if _long_decimals else _encoder.encode(value)
        if CONVERTED_KEY.search(text):
            text = _written(value)
    except TypeError:
        text = _written(value)

    # Only a parser can tell whether such digits are a number or stand within a string.
    if any(BLOCK_OF_DIGITS.match(text, at) for at in range(0, len(text), BLOCK)):
        json.loads(text, parse_int=_refuse_too_long, parse_float=_refuse_too_long)
    return text


def _refuse_too_long(number: str) -> None:
    if sum(map(str.isdigit, number)) > MAX_DIGITS:
        raise ValueError(f"it holds a number of over {MAX_DIGITS} digits")


def _written(value: object) -> str:
    if isinstance(value, Enum):
        return _written(value.value)
    if isinstance(value, (Decimal, LongDecimal)):
        return _digits_of(value)
    if value is None or isinstance(value, (str, int, float)):
        return _encoder.encode(value)
    if isinstance(value, (list, tuple)):
        return f"[{','.join(map(_written, value))}]"
    if isinstance(value, dict):
        return _object_of(value)
    return _written(_simpler(value))


def _digits_of(number: Decimal | LongDecimal) -> str:
    if not math.isfinite(number):
        raise ValueError("it holds a Decimal that is infinite, too large or not a number")
    return str(number)


def _key_of(key: object) -> str:
    text = _written(key)
    if text.startswith(("[", "{")):
        raise TypeError(f"it holds a key of type {type(key).__name__}")
    return text if text.startswith('"') else f'"{text}"'


def _object_of(mapping: dict[object, object]) -> str:
    fields = {_key_of(key): _written(value) for key, value in mapping.items()}
    if len(fields) < len(mapping):
        raise ValueError("it holds two keys that are the same as text")
    return "{" + ",".join(f"{key}:{value}" for key, value in fields.items()) + "}"


def _simpler(value: object) -> object:
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)

    # Aliases are the names that pydantic's own JSON Schema gives the fields.
    try:
        if dump := getattr(type(value), "model_dump", None):
            return dump(value, mode="json", by_alias=True)
        if serializer := getattr(type(value), "__pydantic_serializer__", None):
            return serializer.to_python(value, mode="json", by_alias=True)
    except Exception as error:
        raise ValueError(f"its {type(value).__name__} cannot be serialized ({error})") from error

    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"it holds a value of type {type(value).__name__}")
