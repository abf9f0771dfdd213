"""How a run can deal with a call that waits for an approver."""

from __future__ import annotations

from typing import Any

from pydantic_ai import (
    DeferredToolRequests,
    RunContext,
    ToolApproved,
    ToolCallPart,
    ToolDenied,
    UserError,
    __version__,
)
from pydantic_ai.tools import AgentDepsT

from .._offer import Pause


def can_pause(ctx: RunContext[AgentDepsT]) -> bool:
    """Whether `DeferredToolRequests` is among this run's output types.

    Pydantic AI has no public way to ask, and `ctx.agent.output_type` misses a run's own. So
    pyproject.toml allows only versions that have been tested.
    """
    private: Any = ctx
    try:
        # A realtime session has no submitter, and no output.
        submitter = private._output_submitter
        return bool(submitter and submitter.ctx.deps.output_schema.allows_deferred_tools)
    except AttributeError as error:
        raise UserError(
            f"skillmesh cannot pause a run of Pydantic AI {__version__}. The call has not run. "
            'Install "skillmesh[pydantic-ai]" again, which gets a version that fits.'
        ) from error


async def ask_handler(
    ctx: RunContext[AgentDepsT], arguments: dict[str, object], pause: Pause
) -> ToolApproved | ToolDenied | None:
    """What a capability such as `HandleDeferredToolCalls` says, if the run has one."""
    call = ToolCallPart(pause.tool.name, arguments, ctx.tool_call_id or "")
    metadata = {call.tool_call_id: dict(pause.approval)}
    requests = DeferredToolRequests(approvals=[call], metadata=metadata)
    results = ctx.tool_manager and await ctx.tool_manager.resolve_deferred_tool_calls(requests)

    verdict = results.to_tool_call_results().get(call.tool_call_id) if results else None
    if isinstance(verdict, ToolApproved) and verdict.override_args is not None:
        return ToolDenied("The call has not run: other arguments would need another approval.")
    return verdict if isinstance(verdict, ToolApproved | ToolDenied) else None
