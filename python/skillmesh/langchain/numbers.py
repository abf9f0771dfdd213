"""Numbers that a checkpoint cannot hold, or that LangChain may have rounded."""

from __future__ import annotations

import math
import re

from .._answer import Failure
from .._errors import failure
from .._json import LongDecimal

# LangGraph writes checkpoints with MessagePack, which raises an error for any other integer.
INTEGERS = range(-(2**63), 2**64)
# A float keeps 15, but many longer decimals round to one that short. Almost none rounds to 12.
TRUSTED_DIGITS = 12
LONG_NUMBER = re.compile(rf"[\d.]{{{TRUSTED_DIGITS + 1}}}")


def storable(value: object) -> object:
    """A plain copy, with a string of digits for each number that MessagePack cannot keep."""
    if isinstance(value, dict):
        return {key: storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    if isinstance(value, LongDecimal) or (isinstance(value, int) and value not in INTEGERS):
        return repr(value)
    return value


def rounded_in(value: object) -> float | None:
    """The first decimal in parsed arguments that may have lost digits."""
    if isinstance(value, (dict, list)):
        items = value.values() if isinstance(value, dict) else value
        return next(filter(None, map(rounded_in, items)), None)
    if not isinstance(value, float) or not math.isfinite(value):
        return None
    return None if float(f"{value:.{TRUSTED_DIGITS}g}") == value else value


def lost_digits(number: float) -> Failure:
    return failure(
        "INPUT_INVALID_FORMAT",
        f"The number {number} is too long to pass as a number, and may have lost digits.",
        suggestion="Call again, with all the digits of that number in quotes, as a string.",
    )
