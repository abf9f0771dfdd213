"""Numbers that a checkpoint cannot hold."""

from __future__ import annotations

from .._json import LongDecimal

# LangGraph writes checkpoints with MessagePack, which raises an error for any other integer.
INTEGERS = range(-(2**63), 2**64)


def storable(value: object) -> object:
    """A plain copy, with a string of digits for each number that MessagePack cannot keep."""
    if isinstance(value, dict):
        return {key: storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    if isinstance(value, LongDecimal) or (isinstance(value, int) and value not in INTEGERS):
        return repr(value)
    return value
