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
    Model,
    ModelResponse,
    RunConfig,
    RunResult,
    RunResultStreaming,
    ToolApprovalItem,
    ToolErrorFormatter,
    ToolOrigin,
    ToolOriginType,
    TResponseInputItem,
    Usage,
    UserError,
)

# The SDK does not export these, so pyproject.toml allows only the minor versions that are tested.
from agents.agent_tool_state import (
    drop_agent_tool_run_result,
    get_agent_tool_state_scope,
    peek_agent_tool_run_result,
)
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall

from .._json import Json, decode, encode
from .._offer import Caller, Pause, PendingApproval, Tool
from .._offer.schemas import list_in, object_in

Invoke = Callable[[ToolContext[object], str], Awaitable[object]]
_Result = RunResult | RunResultStreaming

_APPROVED = "skillmesh: approved by the program"
_FOR = " for "


def approval_of(interruption: ToolApprovalItem) -> PendingApproval | None:
    """What the mesh asks of its approver. None if the interruption is from another tool."""
    if not isinstance(interruption.agent.model, _Ask):
        return None
    return cast(PendingApproval, decode(interruption.arguments or ""))


def pausing_agent_name(agent_name: str, tool_name: str) -> str:
    """A saved state refers to agents by name, so this is unique and the same in any process."""
    return f"{agent_name}/{tool_name}"


def pause_in(input: object, caller: Caller) -> Pause:
    """Reads a pausing agent's input, which names the user and the session that may go on."""
    owner, pause = _read(input)
    caller.check_owner(owner, UserError)
    return pause


def check_origin(origin: Json, agent_name: str, caller: Caller) -> None:
    """Refuses a held-back call of this agent's skills that was made for someone else."""
    start = pausing_agent_name(agent_name, str(origin.get("agent_tool_name"))) + _FOR
    name = str(origin.get("agent_name"))
    if name.startswith(start):
        caller.check_owner(decode(name.removeprefix(start)), UserError)


def _read(input: object) -> tuple[object, Pause]:
    text = input if isinstance(input, str) else object_in(list_in(input)[0])["content"]
    fields = decode(str(text))
    return fields["owner"], Pause.loads(str(fields["pause"]))


@dataclass(frozen=True)
class Resumed:
    """What the program has said of a paused call."""

    pause: Pause
    is_rejected: bool
    reason: str


class Pauser:
    """Pauses and resumes the calls of one tool."""

    def __init__(self, agent_name: str, tool: Tool, caller: Caller) -> None:
        self.tool = tool
        self._caller = caller
        question = FunctionTool(
            tool.name, "", {}, _approved, strict_json_schema=False, needs_approval=True
        )
        self._agent = Agent[object](
            name=pausing_agent_name(agent_name, tool.name),
            model=_Ask(),
            tools=[question],
            tool_use_behavior="stop_on_first_tool",
        )

    def function_tool(self, invoke: Invoke) -> FunctionTool:
        """A tool that runs `invoke`, and that the SDK knows to belong to the pausing agent."""
        return replace(
            self._as_tool(),
            params_json_schema=self.tool.parameters,
            strict_json_schema=False,
            on_invoke_tool=invoke,
            _tool_origin=self._origin(),
        )

    def _origin(self) -> ToolOrigin:
        """A saved run keeps this with a call that the program's own `needs_approval` holds back."""
        name = f"{self._agent.name}{_FOR}{encode(self._caller.owner)}"
        return ToolOrigin(
            ToolOriginType.AGENT_AS_TOOL, agent_name=name, agent_tool_name=self.tool.name
        )

    async def pause(self, context: ToolContext[object], pause: Pause) -> None:
        """The run is interrupted once the tool has returned, and the tool's output is ignored."""
        await self._run(context, encode({"owner": self._caller.owner, "pause": pause.dumps()}))

    def is_paused(self, context: ToolContext[object]) -> bool:
        call, scope_id = context.tool_call, get_agent_tool_state_scope(context)
        return call is not None and peek_agent_tool_run_result(call, scope_id=scope_id) is not None

    async def resume(self, context: ToolContext[object]) -> Resumed | None:
        """None if the program has neither approved nor rejected the call, which stays paused."""
        result = await self._run(context, "")
        if result is None or context.tool_call is None or context.agent is None:
            return None
        pause, output = pause_in(result.input, self._caller), str(result.final_output)

        # A further pause then starts a new run, in which no earlier "always approve" holds.
        drop_agent_tool_run_result(context.tool_call, scope_id=get_agent_tool_state_scope(context))

        # "Always reject" was said to the pausing agent. The SDK keeps it if the outer run hears it.
        if result.context_wrapper.is_tool_approved(self.tool.name, "any later call") is False:
            call = ToolApprovalItem(cast("Agent[object]", context.agent), context.tool_call)
            context.reject_tool(call, always_reject=True, rejection_message=output or None)
        return Resumed(pause, output != _APPROVED, output)

    async def _run(self, context: ToolContext[object], input: str) -> _Result | None:
        """Starts or continues the pausing agent's run. None while that is interrupted."""
        results: list[_Result] = []

        async def keep(result: _Result) -> str:
            results.append(result)
            return ""

        formatter = context.run_config.tool_error_formatter if context.run_config else None
        await self._as_tool(keep, formatter).on_invoke_tool(context, encode({"input": input}))
        return results[0] if results else None

    def _as_tool(
        self,
        on_end: Callable[[_Result], Awaitable[str]] | None = None,
        formatter: ToolErrorFormatter | None = None,
    ) -> FunctionTool:
        # Without a configuration of its own, it would take the outer run's model and filters.
        config = RunConfig(tracing_disabled=True, tool_error_formatter=formatter or (lambda _: ""))
        return self._agent.as_tool(
            self.tool.name,
            self.tool.description,
            custom_output_extractor=on_end,
            run_config=config,
            failure_error_function=None,
        )


async def _approved(_context: ToolContext[object], _arguments: str) -> str:
    return _APPROVED


class _Ask(Model):
    """Given a pause, calls the tool that needs approval."""

    async def get_response(
        self,
        system_instructions: str | None,
        input: str | list[TResponseInputItem],
        *_args: object,
        **_kwargs: object,
    ) -> ModelResponse:
        _, pause = _read(input)
        call = ResponseFunctionToolCall(
            type="function_call",
            call_id=f"skillmesh_{uuid4().hex}",
            name=pause.tool.name,
            arguments=encode(pause.approval),
        )
        return ModelResponse(output=[call], usage=Usage(), response_id=None)

    def stream_response(self, *_args: object, **_kwargs: object) -> NoReturn:
        raise NotImplementedError("An agent used as a tool streams only if it has `on_stream`.")
