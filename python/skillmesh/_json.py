"""A skill's values as JSON text, and back, with no digit changed."""

from __future__ import annotations

import dataclasses
import datetime
import json
import marshal
import math
import re
import sys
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

# The json module writes the keys 1 and "1" alike, and a reader would keep only one of them. This
# finds every key that may not have been text. It starts at the colon, since those are fewest.
CONVERTED_KEY = re.compile(r':(?:(?<=\d":)|(?<="true":|"null":)|(?<="false":))')

SAME_KEYS = "it holds two keys that are the same as text"
TOO_LONG = f"it holds a number of over {MAX_DIGITS} digits"

# A float keeps any number that is written in fewer characters, unless it is too near to 0.
SHORTEST_LONG_DECIMAL = 16
NEAR_ZERO = sys.float_info.min
NOT_ZERO = re.compile(r"-?[0.]*[1-9]")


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


# The json module would round these, so while any exists, `encode` looks for them.
_long_decimals: WeakValueDictionary[int, LongDecimal] = WeakValueDictionary()


def _read_decimal(text: str) -> float:
    number = float(text)
    if (len(text) < SHORTEST_LONG_DECIMAL and abs(number) > NEAR_ZERO) or repr(number) == text:
        return number

    # Decimal refuses an exponent of some twenty digits, which only these two floats can have.
    if math.isinf(number):
        return number
    if number == 0:
        return LongDecimal(text) if NOT_ZERO.match(text) else number
    return number if Decimal(repr(number)) == Decimal(text) else LongDecimal(text)


def _refuse_same_keys(fields: list[tuple[str, object]]) -> None:
    if len(dict(fields)) < len(fields):
        raise ValueError(SAME_KEYS)


def _refuse_too_long(number: str) -> None:
    if sum(map(str.isdigit, number)) > MAX_DIGITS:
        raise ValueError(TOO_LONG)


_decoder = json.JSONDecoder(parse_float=_read_decimal)
_key_checker = json.JSONDecoder(object_pairs_hook=_refuse_same_keys)
_number_checker = json.JSONDecoder(parse_int=_refuse_too_long, parse_float=_refuse_too_long)
_encoder = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":"))


def decode(text: str) -> Json:
    message: Json = _decoder.decode(text)
    return message


def encode(value: object) -> str:
    """Raises one of NOT_JSON if JSON would change the value."""
    try:
        text = _text_of(value)
    except ValueError as error:
        # Python's own limit lies just above the mesh's, and its advice to raise it is of no use.
        if "set_int_max_str_digits" in str(error):
            raise ValueError(TOO_LONG) from None
        raise

    # Only a parser can tell whether such digits are a number or stand within a string.
    if len(text) > MAX_DIGITS and any(
        BLOCK_OF_DIGITS.match(text, at) for at in range(0, len(text), BLOCK)
    ):
        _number_checker.decode(text)

    # UTF-8 has no form for a lone surrogate, and Python's escape for one is also JSON's.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _text_of(value: object) -> str:
    if _long_decimals and not _is_of_builtin_types(value):
        return _written(value)

    try:
        # Plain data, as most is, needs no more than the json module.
        text = _encoder.encode(value)
    except TypeError:
        return _written(value)

    if CONVERTED_KEY.search(text):
        _key_checker.decode(text)
    return text


def _is_of_builtin_types(value: object) -> bool:
    """marshal refuses any subclass, and walks a value far faster than Python code can."""
    try:
        marshal.dumps(value)  # type: ignore[arg-type]
    except ValueError:
        return False
    return True


def _written(value: object) -> str:
    if type(value) is str:
        return _encoder.encode(value)
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return repr(value)

    if isinstance(value, Enum):
        return _written(value.value)
    if isinstance(value, dict):
        return _object_of(value)
    if isinstance(value, (list, tuple)):
        return f"[{','.join(map(_written, value))}]"
    if isinstance(value, (Decimal, LongDecimal)):
        return _digits_of(value)
    if value is None or isinstance(value, (str, int, float)):
        return _encoder.encode(value)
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
        raise ValueError(SAME_KEYS)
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
