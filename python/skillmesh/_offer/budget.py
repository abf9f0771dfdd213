"""Fitting tools into a budget of tokens."""

from __future__ import annotations

import re

from .text import compact_json
from .tool import Tool

# Pieces that are rarely more than one token each, in the tokenizers of current models.
_PIECE = re.compile(
    r" ?[A-Z]?[a-z]{1,7}| ?[A-Z]{1,3}|[0-9]{1,2}| ?[!-/:-@[-`{-~]{1,3}|\s+|.", re.DOTALL
)


def estimate_tokens(text: str) -> int:
    """It errs high, since each provider counts in a way of its own. An emoji counts twice."""
    return len(_PIECE.findall(text)) + sum(character > "\uffff" for character in text)


def _cost(tool: Tool) -> int:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return estimate_tokens(compact_json({"type": "function", "function": function}) + ",")


def fit(candidates: list[list[Tool]], budget: int) -> list[Tool]:
    """Takes as many candidates as fit in their briefest form, best first.

    It then adds one degree of detail to each in turn, so that one long skill cannot crowd out the
    others.
    """
    fitted: dict[str, Tool] = {}
    costs: dict[str, int] = {}
    left = budget - estimate_tokens("[]")

    for degree, tools in enumerate(zip(*candidates)):
        for tool in tools:
            cost = _cost(tool)
            more = cost - costs.get(tool.name, 0)

            if more <= left and (degree == 0 or tool.name in fitted):
                fitted[tool.name], costs[tool.name] = tool, cost
                left -= more
    return list(fitted.values())
