"""Holds a call to the `tags` option.

A framework stores the offer with its conversation, where a browser may be able to change it. So
the mesh is asked whether a `find` with these tags could have given the skill.
"""

from __future__ import annotations

from collections.abc import Sequence

from .._answer import Failure
from .._client.client import Client
from .._errors import failure
from .schemas import list_in
from .tool import Tool

# A shortlist is no longer.
MOST_SKILLS = 10


async def refusal_by_tags(mesh: Client, tool: Tool, tags: Sequence[str]) -> Failure | None:
    """None if the skill has the tags, or is to be called before one that has them."""
    chain = {tool.skill}

    for name in [tool.skill, *tool.needed_by][:MOST_SKILLS]:
        described = await mesh.describe(name)
        if not described.ok:
            if name == tool.skill or described.error.retryable:
                return described
        elif name in chain or not chain.isdisjoint(list_in(described.data.get("call_first"))):
            if set(tags).issubset(list_in(described.data.get("tags"))):
                return None
            chain.add(name)
    return failure("SKILL_NOT_FOUND", f"No skill named {tool.skill} is on offer.")
