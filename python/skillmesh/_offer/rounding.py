"""Decimals that were rounded because a framework parsed the model's arguments itself."""

from __future__ import annotations

import math

from .._answer import Failure
from .._errors import failure
from .schemas import Schema, each_schema, schemas_in

# A float keeps 15, but many longer decimals round to one that short. Almost none rounds to 12.
TRUSTED_DIGITS = 12


def takes_decimals(schema: Schema) -> bool:
    """Whether a field takes a number or a text, as a `Decimal` does, so that every digit may count.

    For other skills a long decimal is a float, which a model often copies from an earlier result.
    """
    for part in each_schema(schema):
        types = [it.get("type") for it in schemas_in(part.get("anyOf"))]
        if "number" in types and "string" in types:
            return True
    return False


def rounded_in(value: object, path: str = "") -> str | None:
    """The path of the first decimal that may have lost digits."""
    if isinstance(value, dict):
        inner = [(item, f"{path}.{key}" if path else key) for key, item in value.items()]
    elif isinstance(value, list):
        inner = [(item, f"{path}[{index}]") for index, item in enumerate(value)]
    else:
        return path if _may_be_rounded(value) else None

    for item, at in inner:
        if (found := rounded_in(item, at)) is not None:
            return found
    return None


def _may_be_rounded(value: object) -> bool:
    if not isinstance(value, float) or not math.isfinite(value):
        return False
    return float(f"{value:.{TRUSTED_DIGITS}g}") != value


def lost_digits(path: str) -> Failure:
    return failure(
        "INPUT_INVALID_FORMAT",
        f"The number at {path} is too long to pass as a number, and may have lost digits.",
        suggestion="Call again, with all the digits of that number in quotes, as a string.",
    )
