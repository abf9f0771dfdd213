"""Whether JavaScript, Python, Rust and RE2 all read a pattern.

A provider refuses a whole request for one pattern that it cannot compile, and each has another
engine. So this lists the syntax that they share, and allows no other.
"""

from __future__ import annotations

import re

# JavaScript allows a backslash only before a sign that has a meaning.
_ESCAPE = r"\\(?:[dDsSwWfnrtv^$\\.*+?()[\]{}|/]|x[0-9A-Fa-f]{2})"
# In some engines, a bracket or a doubled sign inside a class is an operation on sets.
_CLASS = rf"\[(?!\^?\])(?:{_ESCAPE}|\\-|(?!&&|--|~~)[^\\[\]])+\]"
_GROUP = r"\((?:\?:|(?!\?))"
# A repeat that is followed by `+` is possessive.
_REPEAT = r"(?:[*+?]|\{(?P<least>[0-9]{1,4})(?:,(?P<most>[0-9]{0,4}))?\})(?!\+)"
_BOUNDARY = r"\\[bB]"
_OTHER = r"[^\\[\]({}*+?]"

_SHARED_SYNTAX = re.compile("|".join([_ESCAPE, _CLASS, _GROUP, _REPEAT, _BOUNDARY, _OTHER]))

# RE2's limit, for which it multiplies the counts of nested parts.
MOST_REPEATS = 1000


def is_portable_pattern(pattern: object) -> bool:
    if not isinstance(pattern, str) or _SHARED_SYNTAX.sub("", pattern):
        return False

    tokens = list(_SHARED_SYNTAX.finditer(pattern))
    return _compiles([token[0] for token in tokens]) and _most_repeats(tokens) <= MOST_REPEATS


def _compiles(tokens: list[str]) -> bool:
    try:
        # Python warns of `||` in a class, where every engine reads it as two plain signs.
        re.compile("".join(token.replace("||", r"|\|") for token in tokens))
    except (re.error, RecursionError):
        return False
    return True


def _most_repeats(tokens: list[re.Match[str]]) -> int:
    """How often the innermost part of a valid pattern may have to be written out."""
    open_groups = [1]
    last_part = 1

    for token in tokens:
        if token[0].startswith("("):
            open_groups.append(1)
        elif token["least"]:
            last_part *= max(int(token["most"] or token["least"]), 1)
        else:
            last_part = open_groups.pop() if token[0] == ")" else 1

        if not token[0].startswith("("):
            open_groups[-1] = max(open_groups[-1], last_part)
    return open_groups[0]
