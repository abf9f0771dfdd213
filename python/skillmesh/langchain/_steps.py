"""The two steps of an agent's loop: offering the shortlist to the model, and running a call."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime, get_runtime

from .._offer import Caller, Offer, Offers
from ._pausing import PausableCall
from ._replies import Turn, as_written, last_record
from ._thread import Thread

OwnTool = BaseTool | dict[str, Any]


async def turn_for(
    offers: Offers[Any], caller: Caller, messages: Sequence[BaseMessage], own: Sequence[OwnTool]
) -> Turn:
    record = last_record(messages)
    own_names = [_name_of(tool) for tool in own]
    offer = await offers.for_turn(
        caller,
        [it.text for it in messages if isinstance(it, HumanMessage)],
        previous=Offer.loads(record["offer"]) if record else None,
        reserved=own_names,
    )
    return Turn(caller, offer, own_names)


def _name_of(tool: OwnTool) -> str:
    if isinstance(tool, BaseTool):
        return tool.name
    return str(tool.get("function", tool).get("name", tool.get("type")))


def tools_in(offer: Offer) -> list[BaseTool]:
    """For the model to read. What runs a call is made for that call, by `with_skill`."""
    return [
        StructuredTool(name=tool.name, description=tool.description, args_schema=tool.parameters)
        for tool in offer.tools
    ]


def messages_in(state: object, key: str) -> Sequence[BaseMessage]:
    """A graph's state is a list of messages, a mapping or an object."""
    if isinstance(state, list):
        return state
    messages: Sequence[BaseMessage] = (
        state[key] if isinstance(state, Mapping) else getattr(state, key)
    )
    return messages


def with_skill(
    offers: Offers[Runtime[Any]], request: ToolCallRequest, messages_key: str = "messages"
) -> ToolCallRequest:
    """Gives a tool to each call that is not for one of the agent's own."""
    record = last_record(messages_in(request.state, messages_key))
    if request.tool or not record:
        return request

    # LangGraph keeps no context in a checkpoint. If the program left it out on resuming, the call
    # would go with the agent's own rights, and under a key that the mesh has not seen.
    caller = offers.caller(get_runtime())
    caller.check_owner(record["owner"], ValueError)

    offer = Offer.loads(record["offer"])
    name, id = request.tool_call["name"], request.tool_call["id"] or ""
    offered = offer.tool(name)

    def call_with(arguments: dict[str, Any]) -> PausableCall:
        written = as_written(ToolCall(name=name, args=arguments, id=id), record)
        return PausableCall(offers, caller, offer, written, Thread.current())

    skill = SkillTool(
        name=name,
        description=offered.description if offered else "",
        args_schema=offered.parameters if offered else {},
        call_id=id,
        call_with=call_with,
    )
    return request.override(tool=skill)


class SkillTool(BaseTool):
    """Runs one call. Its `self` is positional, so that a skill may have a field of any name."""

    call_id: str
    call_with: Callable[[dict[str, Any]], PausableCall]

    def _run(self, /, **arguments: object) -> ToolMessage:
        call = self.call_with(arguments)
        return ToolMessage(name=self.name, tool_call_id=self.call_id, **call.run())

    async def _arun(self, /, **arguments: object) -> ToolMessage:
        call = self.call_with(arguments)
        return ToolMessage(name=self.name, tool_call_id=self.call_id, **await call.arun())
