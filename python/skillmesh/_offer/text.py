"""JSON text as the TypeScript side writes it, so that both give the same keys and texts."""

from __future__ import annotations

import hashlib
import json
import re
from decimal import Decimal

from .._json import LongDecimal

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def clip(text: str, length: int) -> str:
    return f"{text[:length]}…" if len(text) > length else text


def compact_json(value: object, *, sort_keys: bool = False) -> str:
    """Has no spaces, and leaves other scripts unescaped, since a model reads it."""
    if isinstance(value, dict):
        keys = sorted(value, key=_utf16) if sort_keys else value
        fields = (f"{_string(key)}:{compact_json(value[key], sort_keys=sort_keys)}" for key in keys)
        return f"{{{','.join(fields)}}}"
    if isinstance(value, list):
        return f"[{','.join(compact_json(item, sort_keys=sort_keys) for item in value)}]"
    if isinstance(value, str):
        return _string(value)
    return _float(value) if isinstance(value, float) else json.dumps(value)


def canonical_json(value: object) -> str:
    """The same text for the same value, whatever the order of its keys."""
    return compact_json(value, sort_keys=True)


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-be", "surrogatepass")


def _string(text: str) -> str:
    written = json.dumps(text, ensure_ascii=False)
    return _LONE_SURROGATE.sub(lambda half: f"\\u{ord(half[0]):x}", written)


def _float(number: float) -> str:
    if isinstance(number, LongDecimal):
        return repr(number)
    if number == 0:
        return "0"

    # JavaScript writes 1.0 as 1, and uses an exponent only outside this range.
    notation = "f" if 1e-6 <= abs(number) < 1e21 else "e"
    return format(Decimal(repr(number)), notation).removesuffix(".0")
