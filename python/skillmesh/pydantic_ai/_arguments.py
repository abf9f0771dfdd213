"""Reads a call's arguments in Pydantic AI's place."""

from __future__ import annotations

from .._answer import Failure
from .._offer import read_arguments

_UNREADABLE = "INVALID_JSON"


class _Unreadable(str):
    """A model can write any key, but not a value of this type."""


class ArgumentReader:
    """Stands where Pydantic AI expects a validator, and keeps every digit of a number.

    It refuses nothing, since a refusal uses up the tool's retries. The call reports broken JSON,
    and the router checks the input.
    """

    def validate_json(self, input: str | bytes | bytearray, **_: object) -> dict[str, object]:
        text = input if isinstance(input, str) else input.decode()
        read = read_arguments(text)
        return {_UNREADABLE: _Unreadable(text)} if isinstance(read, Failure) else read[0]

    def validate_python(self, input: object, **_: object) -> object:
        return input

    @staticmethod
    def as_written(arguments: dict[str, object]) -> object:
        text = arguments.get(_UNREADABLE)
        return text if isinstance(text, _Unreadable) else arguments
