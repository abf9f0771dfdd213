"""Names of tools and fields that every provider accepts."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from .text import sha256

LONGEST_NAME = 64
# The same as through the gateway, whose clients put the server's name before a tool's.
LONGEST_TOOL_NAME = LONGEST_NAME - len("mcp__skillmesh__")
HASH = 8


class _Spelling(NamedTuple):
    name: str
    alias: str
    needs_hash: bool


def tool_names(skills: Iterable[str], reserved: Iterable[str] = ()) -> dict[str, str]:
    """A name never moves to another skill, so `a__b` gets a hash even while no `a.b` exists."""

    def spell(name: str) -> _Spelling:
        alias = name.replace(".", "__")
        return _Spelling(name, alias, "__" in name or len(alias) > LONGEST_TOOL_NAME)

    return _distinct_aliases(map(spell, skills), LONGEST_TOOL_NAME, reserved)


def field_names(fields: Iterable[str]) -> dict[str, str]:
    def spell(name: str) -> _Spelling:
        words = "_".join(re.findall(r"\w+", name, re.ASCII)) or "field"
        alias = f"_{words}" if words[0].isdigit() else words
        return _Spelling(name, alias, len(alias) > LONGEST_NAME)

    return _distinct_aliases(map(spell, fields), LONGEST_NAME)


def _distinct_aliases(
    spellings: Iterable[_Spelling], longest: int, reserved: Iterable[str] = ()
) -> dict[str, str]:
    """Gives each name its alias, which ends in a hash where it needs one or is taken."""
    aliases = {}
    taken = set(reserved)

    # If aliases clash, the name that needed no respelling keeps it.
    ranked = sorted(spellings, key=lambda it: (it.needs_hash, it.needs_hash or it.name != it.alias))

    for name, alias, needs_hash in ranked:
        stem = alias[: longest - HASH - 1]
        free = f"{stem}_{sha256(name)[:HASH]}" if needs_hash else alias
        while free in taken:
            free = f"{stem}_{sha256(name if free == alias else free)[:HASH]}"

        taken.add(free)
        aliases[name] = free
    return aliases
