"""The tools of one turn."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, cast

from .._json import decode, encode
from .budget import fit
from .names import tool_names
from .schemas import list_in
from .tool import Tool, forms_of


@dataclass(frozen=True)
class Offer:
    tools: tuple[Tool, ...] = ()
    decision_id: str | None = None
    turn: str = ""
    """A hash of the turn, the caller and the options that it was made for."""

    def tool(self, name: str) -> Tool | None:
        """Also accepts a skill's name on the mesh, which a model may copy from a description."""
        by_skill = {tool.skill: tool for tool in self.tools}
        return next((tool for tool in self.tools if tool.name == name), by_skill.get(name))

    def including(self, tools: Iterable[Tool]) -> Offer:
        """With these tools too, such as those of paused calls."""
        by_name = {tool.name: tool for tool in (*self.tools, *tools)}
        return replace(self, tools=tuple(by_name.values()))

    def renamed_around(self, reserved: Collection[str]) -> Offer:
        """For an agent whose own tools have changed since the offer was made."""
        clashing = [tool.skill for tool in self.tools if tool.name in reserved]
        names = tool_names(clashing, [*reserved, *(tool.name for tool in self.tools)])
        tools = [replace(tool, name=names.get(tool.skill, tool.name)) for tool in self.tools]
        return replace(self, tools=tuple(tools)) if clashing else self

    def dumps(self) -> str:
        """As text, which any framework's state can hold without changing a number."""
        return encode(asdict(self))

    @staticmethod
    def loads(text: str) -> Offer:
        fields = cast("dict[str, Any]", decode(text))
        tools = tuple(Tool(**tool) for tool in fields.pop("tools"))
        return Offer(tools, **fields)


def tools_of(
    cards: Sequence[Mapping[str, object]], max_tokens: int, reserved: Iterable[str] = ()
) -> tuple[Tool, ...]:
    """The cards come best first. No tool gets a name that is `reserved`."""
    names = tool_names((str(card["name"]) for card in cards), reserved)
    tools = fit([forms_of(card, names) for card in cards], max_tokens)
    return tuple(replace(tool, needed_by=_needing(tool.skill, cards)) for tool in tools)


def _needing(skill: str, cards: Sequence[Mapping[str, object]]) -> list[str]:
    call_first = {str(card["name"]): list_in(card.get("call_first")) for card in cards}
    chain = [skill]
    # The loop also reaches the names that it adds.
    for needed in chain:
        chain += [name for name in call_first if needed in call_first[name] and name not in chain]
    return chain[1:]
