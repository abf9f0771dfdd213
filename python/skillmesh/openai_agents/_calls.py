"""Makes the calls of one agent in one run."""

from __future__ import annotations

import re
from uuid import uuid4

from agents import FunctionTool, ToolOutputImage, ToolOutputText
from agents.tool_context import ToolContext

from .._offer import Caller, Offer, Offers, Pause, Result, ToolCall
from .._offer.offers import not_on_offer
from .._offer.result import result_of
from .._offer.schemas import object_in
from ._pause import Pauser
from ._rejections import Rejections

_RANDOM_END = re.compile(r"[0-9A-Za-z]{12}\Z")


class Calls:
    """The function behind each of the mesh's tools."""

    def __init__(
        self,
        agent_name: str,
        offers: Offers[None],
        caller: Caller,
        offer: Offer,
        rejections: Rejections,
    ) -> None:
        self._offers = offers
        self._caller = caller
        self._offer = offer
        self._rejections = rejections
        self._pausers = {tool.name: Pauser(agent_name, tool, caller) for tool in offer.tools}

    def offered_tools(self) -> list[FunctionTool]:
        return [pauser.function_tool(self) for pauser in self._pausers.values()]

    def withdrawn_tool(self, name: str) -> FunctionTool:
        """A model may call what it called before, and the SDK ends a run that has no such tool."""
        description, no_fields = "Not available in this turn.", {"type": "object", "properties": {}}
        return FunctionTool(name, description, no_fields, self, strict_json_schema=False)

    async def __call__(self, context: ToolContext[object], arguments: str) -> object:
        pauser = self._pausers.get(context.tool_name)
        if pauser is None:
            return _output_of(result_of(not_on_offer(context.tool_name, self._offer)))

        if not pauser.is_paused(context):
            call = ToolCall(context.tool_call_id, context.tool_name, arguments, _reply_id(context))
            rejected = self._rejections.of(context, pauser.tool)
            outcome = await self._offers.call(self._caller, self._offer, call, rejected)
        elif (resumed := await pauser.resume(context)) is None:
            return None
        elif resumed.is_rejected:
            self._rejections.add(context, resumed.pause)
            outcome = resumed.pause.as_rejected(resumed.reason)
        else:
            outcome = await self._offers.resume(self._caller, resumed.pause)

        if isinstance(outcome, Pause):
            await pauser.pause(context, outcome)
            return None
        return _output_of(outcome)


def _reply_id(context: ToolContext[object]) -> str:
    """The server's id for the reply or for its item, which a saved run keeps with the call.

    A short id such as `chatcmpl-123` may recur. A random one then takes its place, since a new
    call must never get an old one's result.
    """
    call = context.tool_call.model_dump() if context.tool_call else {}
    id = str(object_in(call.get("provider_data")).get("response_id", call.get("id")))
    return id if _RANDOM_END.search(id) else uuid4().hex


def _output_of(result: Result) -> str | list[ToolOutputText | ToolOutputImage]:
    if result.parts is None:
        return result.text
    return [
        ToolOutputText(text=it) if isinstance(it, str) else ToolOutputImage(image_url=it.data_url)
        for it in result.parts
    ]
