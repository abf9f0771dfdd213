"""For an agent that `create_agent` builds."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command
from typing_extensions import Unpack

from .._offer import AnyClient, Offers, Options
from ._prompt import for_model
from ._replies import Turn, with_record
from ._steps import tools_in, turn_for, with_skill
from ._streamed import StreamedArguments, streamed_arguments

Request = ModelRequest[Any]
Response = ModelResponse[Any]
ToolResponse = ToolMessage | Command[Any]


class MeshMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Gives the model this turn's shortlist beside the agent's own tools, and runs its calls."""

    def __init__(self, mesh: AnyClient, **options: Unpack[Options[Runtime[Any]]]) -> None:
        self._offers = Offers(mesh, options)

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        caller = self._offers.caller(request.runtime)
        turn = self._offers.blocking(
            turn_for(self._offers, caller, request.messages, request.tools)
        )

        with streamed_arguments() as streamed:
            response = handler(_offering(request, turn))
        return _recorded(response, turn, streamed)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        caller = self._offers.caller(request.runtime)
        turn = await turn_for(self._offers, caller, request.messages, request.tools)

        with streamed_arguments() as streamed:
            response = await handler(_offering(request, turn))
        return _recorded(response, turn, streamed)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResponse]
    ) -> ToolResponse:
        return handler(with_skill(self._offers, request))

    async def awrap_tool_call(
        self,
        request: ToolCallRequest,
        handler: Callable[[ToolCallRequest], Awaitable[ToolResponse]],
    ) -> ToolResponse:
        return await handler(with_skill(self._offers, request))


def _offering(request: Request, turn: Turn) -> Request:
    return request.override(
        tools=[*request.tools, *tools_in(turn.offer)], messages=for_model(request.messages)
    )


def _recorded(response: Response, turn: Turn, streamed: StreamedArguments) -> Response:
    messages = [
        with_record(it, turn, streamed.calls()) if isinstance(it, AIMessage) else it
        for it in response.result
    ]
    return replace(response, result=messages)
