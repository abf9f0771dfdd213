"""Tells the patterns that a router, which reads them as JavaScript does, can check for pydantic."""

from __future__ import annotations

import re

# `\w` and `\b` are missing, since pydantic's cover every script and JavaScript's only ASCII.
_CHARACTER = r"\\[nrt.\\+*?()|\[\]{}^$/-]"
_SHORTHAND = r"\\[dsS]"

_IN_CLASS = rf"(?:{_CHARACTER}|[^\\\[\]-])"
_CLASS = rf"\[(?!\^?\])\^?-?(?:{_SHORTHAND}|{_IN_CLASS}(?:-{_IN_CLASS})?)*-?\]"

_ATOM = rf"(?:{_CHARACTER}|{_SHORTHAND}|{_CLASS}|[^\\\[\]{{}}(|*+?^$])"
_QUANTIFIER = r"(?:[*+?]|\{\d+(?:,\d*)?\})\??"
_PORTABLE = re.compile(rf"(?:{_ATOM}(?:{_QUANTIFIER})?|\((?:\?:)?|[|^$])*")

# In a class, pydantic reads these as operations on sets.
_SET_OPERATION = re.compile(r"&&|~~|--")


def is_portable(pattern: str | re.Pattern[str]) -> bool:
    if isinstance(pattern, re.Pattern):
        return pattern.flags == re.UNICODE and is_portable(pattern.pattern)
    return bool(_PORTABLE.fullmatch(pattern)) and not _SET_OPERATION.search(pattern)
