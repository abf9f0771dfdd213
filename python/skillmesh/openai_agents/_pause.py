"""Pauses a run from inside a tool.

The SDK asks `needs_approval` before a tool's guardrails and hooks, but only the real call can tell
whether the mesh wants a person: a policy, a fallback or a nested call may ask. The one kind of tool
that the SDK lets pause after it has begun is an agent used as a tool. So each of our tools has a
tiny agent behind it, which runs only to ask for approval, and whose state the SDK saves.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import NoReturn, cast
from uuid import uuid4

from agents import (
    Agent,
    FunctionTool,
    ItemHelpers,
    Model,
    ModelResponse,
    RunConfig,
    ToolApprovalItem,
    TResponseInputItem,
    Usage,
)
from agents.agent_tool_state import (
    drop_agent_tool_run_result,
    get_agent_tool_state_scope,
    peek_agent_tool_run_result,
)
from agents.tool_context import ToolContext
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputItem,
    ResponseOutputMessage,
    ResponseOutputText,
)

from .._json import decode, encode
from .._offer import Pause, PendingApproval, Tool
from .._offer.schemas import object_in

Invoke = Callable[[ToolContext[object], str], Awaitable[object]]

_APPROVED = "skillmesh: approved by the program"


def approval_of(interruption: ToolApprovalItem) -> PendingApproval | None:
    """What the mesh asks of its approver. None if the interruption is from another tool."""
    if not isinstance(interruption.agent.model, _AskOnce):
        return None
    return cast(PendingApproval, decode(interruption.arguments or ""))


def pausing_agent_name(agent_name: str, tool_name: str) -> str:
    """A saved state refers to agents by name, so this is unique and the same in any process."""
    return f"{agent_name}/{tool_name}"


@dataclass(frozen=True)
class Resumed:
    """What the program has said of a paused call."""

    pause: Pause
    is_rejected: bool
    reason: str


class Pauser:
    """Pauses and resumes the calls of one tool."""

    def __init__(self, agent_name: str, tool: Tool) -> None:
        self._tool = tool
        question = FunctionTool(
            tool.name, "", {}, _approved, strict_json_schema=False, needs_approval=True
        )
        agent = Agent[object](
            name=pausing_agent_name(agent_name, tool.name), model=_AskOnce(), tools=[question]
        )
        # Without a configuration of its own, it would take the outer run's model and filters.
        config = RunConfig(tracing_disabled=True, tool_error_formatter=lambda _: "")
        self._agent_tool = agent.as_tool(
            tool.name, tool.description, run_config=config, failure_error_function=None
        )

    def function_tool(self, invoke: Invoke) -> FunctionTool:
        """A tool that runs `invoke`, and that the SDK knows to belong to the pausing agent."""
        return replace(
            self._agent_tool,
            params_json_schema=self._tool.parameters,
            strict_json_schema=False,
            on_invoke_tool=invoke,
        )

    async def pause(self, context: ToolContext[object], pause: Pause) -> None:
        """The run is interrupted once the tool has returned, and the tool's output is ignored."""
        await self._run_agent(context, pause.dumps())

    def is_paused(self, context: ToolContext[object]) -> bool:
        call, scope_id = context.tool_call, get_agent_tool_state_scope(context)
        return call is not None and peek_agent_tool_run_result(call, scope_id=scope_id) is not None

    async def resume(self, context: ToolContext[object]) -> Resumed | None:
        """None if the program has neither approved nor rejected the call, which stays paused."""
        reply = await self._run_agent(context, "")
        if reply is None or context.tool_call is None:
            return None

        # A further pause then starts a new run, in which no earlier "always approve" holds.
        drop_agent_tool_run_result(context.tool_call, scope_id=get_agent_tool_state_scope(context))

        fields = decode(reply)
        output = str(fields["output"])
        return Resumed(Pause.loads(str(fields["pause"])), output != _APPROVED, output)

    async def _run_agent(self, context: ToolContext[object], input: str) -> str | None:
        reply: str | None = await self._agent_tool.on_invoke_tool(context, encode({"input": input}))
        return reply


async def _approved(_context: ToolContext[object], _arguments: str) -> str:
    return _APPROVED


class _AskOnce(Model):
    """Given a pause, calls the tool that needs approval. Then it reports what came of that."""

    async def get_response(
        self,
        system_instructions: str | None,
        input: str | list[TResponseInputItem],
        *_args: object,
        **_kwargs: object,
    ) -> ModelResponse:
        first, *later = map(object_in, ItemHelpers.input_to_new_input_list(input))
        pause_text = str(first["content"])

        item: ResponseOutputItem
        if later:
            text = encode({"pause": pause_text, "output": later[-1]["output"]})
            item = ResponseOutputMessage(
                type="message",
                id="skillmesh",
                role="assistant",
                status="completed",
                content=[ResponseOutputText(type="output_text", text=text, annotations=[])],
            )
        else:
            pause = Pause.loads(pause_text)
            item = ResponseFunctionToolCall(
                type="function_call",
                call_id=f"skillmesh_{uuid4().hex}",
                name=pause.tool.name,
                arguments=encode(pause.approval),
            )
        return ModelResponse(output=[item], usage=Usage(), response_id=None)

    def stream_response(self, *_args: object, **_kwargs: object) -> NoReturn:
        raise NotImplementedError("An agent used as a tool streams only if it has `on_stream`.")
