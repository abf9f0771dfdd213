"""A function's return hint as a skill's output: its schema, and a result's JSON form."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Awaitable, Coroutine, Iterator
from decimal import Decimal
from typing import Any, NoReturn, Union, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from .._json import LongDecimal
from .adapters import (
    CoreSchema,
    adapter_for,
    has_model_validator,
    is_authors,
    is_secret,
    parts_of,
    reason_of,
)
from .json_schema import has_sensitive_mark, output_schema_of
from .lossless import lossless_validator
from .problems import InvalidOutput, Problem, Unusable, problems_of
from .results import SkillResult
from .signature import UNIONS

TAKE_RAW_INPUT = ("function-before", "function-wrap", "function-plain", "json")


class Outputs:
    def __init__(self, hint: object) -> None:
        try:
            self._adapter = adapter_for(_data_of(hint))
            self.schema = output_schema_of(self._adapter)
        except Exception as error:
            raise Unusable(f"the return hint has no JSON form ({reason_of(error)})") from error

        parts = list(parts_of(self._adapter.core_schema))
        self.has_secrets = has_sensitive_mark(self.schema) or any(map(is_secret, parts))
        self._validator = lossless_validator(self._adapter.core_schema)
        self._has_any = any(it["type"] == "any" for it in parts)
        self._has_float = any(it["type"] == "float" for it in parts)
        self._trusts_types = any(map(_cannot_run_twice, parts))

    def dump(self, result: object) -> object:
        written = self._write(result)
        return _unrounded(written, result) if self._has_float else written

    def _write(self, result: object) -> object:
        if self._trusts_types:
            # A result that already has the hinted types is not validated again.
            result = _rereadable(result)
            try:
                return self._serialize(result)
            except InvalidOutput:
                pass
        return self._serialize(self._validate(result))

    def _validate(self, result: object) -> object:
        try:
            return self._validator.validate_python(result, by_name=True)
        except ValidationError as error:
            problems = problems_of(error.errors(), result, masked=True)
        raise InvalidOutput(problems)

    def _serialize(self, value: object) -> object:
        dump = self._adapter.dump_python
        try:
            written = dump(value, mode="json", by_alias=True, warnings="error")
            if self._has_any:
                return _with_exact_numbers(written, dump(value, by_alias=True, warnings=False))
            return written
        except (PydanticSerializationError, TypeError, ValueError) as error:
            problem = _mismatch(str(error))
        raise InvalidOutput([problem])


def _cannot_run_twice(schema: CoreSchema) -> bool:
    """Whether a validator expects raw input, as Base64's does, or may change a model once more."""
    if schema["type"] == "function-after":
        return "serialization" in schema or not is_authors(schema["function"]["function"])
    return schema["type"] in TAKE_RAW_INPUT or has_model_validator(schema, "after")


def _data_of(hint: object) -> object:
    """The type of the data in what the function returns."""
    if get_origin(hint) in (Awaitable, Coroutine):
        return _data_of(get_args(hint)[-1])

    members = get_args(hint) if get_origin(hint) in UNIONS else (hint,)
    data = tuple(it for it in members if it not in (SkillResult, NoReturn))
    return Union[data] if data else Any


def _mismatch(message: str) -> Problem:
    """One of the serializer's errors, without the value that it quotes."""
    expected = re.search(r"Expected (`.+?`)", message)
    if not expected:
        return Problem(field="", expected=message.partition("\n")[0][:300])

    field = re.search(r"\[field_name='(.+?)'", message)
    return Problem(field=field[1] if field else "", expected=f"expected {expected[1]}")


def _rereadable(value: object) -> object:
    """A first attempt would use up an iterator, and leave the second an empty one."""
    if type(value) is dict:
        return {key: _rereadable(it) for key, it in value.items()}
    if type(value) is list or isinstance(value, Iterator):
        return list(map(_rereadable, value))
    return value


def _unrounded(written: object, returned: object) -> object:
    """Where a type is `float`, pydantic rounds a long `int` or `Decimal`."""
    if isinstance(written, float):
        is_exact = type(returned) in (int, Decimal, LongDecimal)
        return returned if is_exact and float(str(returned)) == written else written

    if isinstance(written, dict):
        if dataclasses.is_dataclass(returned):
            returned = {it.name: getattr(returned, it.name) for it in dataclasses.fields(returned)}
        if isinstance(returned, dict):
            given = {str(key): it for key, it in returned.items()}
            return {key: _unrounded(it, given.get(key)) for key, it in written.items()}
    elif isinstance(written, list) and isinstance(returned, (list, tuple)):
        if len(written) == len(returned):
            return list(map(_unrounded, written, returned))
    return written


def _with_exact_numbers(written: object, original: object) -> object:
    """Where a type is `Any`, pydantic rounds a long number and writes NaN as null."""
    if isinstance(original, float):
        is_changed = isinstance(original, LongDecimal) or not math.isfinite(original)
        return original if is_changed and (written is None or written == original) else written

    if isinstance(written, list) and isinstance(original, (list, tuple)):
        if len(written) == len(original):
            return list(map(_with_exact_numbers, written, original))
    elif isinstance(written, dict) and isinstance(original, dict):
        if len(written) == len(original):
            return dict(zip(written, map(_with_exact_numbers, written.values(), original.values())))
        if not all(isinstance(key, str) for key in original):
            raise ValueError("it holds two keys that are the same as text")
    return written
