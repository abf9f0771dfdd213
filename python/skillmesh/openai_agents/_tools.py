"""Gives an agent the tools of one turn."""

from __future__ import annotations

import asyncio
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    ItemHelpers,
    Session,
    ToolInputGuardrail,
    ToolOutputGuardrail,
    TResponseInputItem,
    UserError,
)
from typing_extensions import Unpack

from .._offer import AnyClient, Offers, Options
from ._calls import Calls
from ._conversation import SavedRun, called_skills, user_texts
from ._rejections import Rejections

Context = TypeVar("Context")

MOST_WITHDRAWN_TOOLS = 20


async def with_skills(
    agent: Agent[Context],
    mesh: AnyClient,
    input: str | list[TResponseInputItem] | None = None,
    *,
    session: Session | None = None,
    saved: str | None = None,
    tool_input_guardrails: Sequence[ToolInputGuardrail[Context]] = (),
    tool_output_guardrails: Sequence[ToolOutputGuardrail[Context]] = (),
    **options: Unpack[Options[None]],
) -> Agent[Context]:
    """A copy of the agent for one run, with the skills that fit `input` beside its own tools.

    `input` and `session` are those of the run. To restore a paused run, give `saved`, the text of
    its `RunState`, in their place. Raises `FindError`.
    """
    if (input is None) == (saved is None):
        raise TypeError("Give either the run's input, or a paused run as `saved`.")
    if function := next((name for name, value in options.items() if callable(value)), None):
        raise TypeError(f"The agent is for one run, so {function} is a value and not a function.")

    run = None if saved is None else SavedRun(saved)
    if run:
        items = run.input
    else:
        history = await session.get_items() if session is not None else []
        items = [*history, *ItemHelpers.input_to_new_input_list(input or [])]

    # An earlier copy, such as `result.last_agent`, has tools with its own user's rights.
    agent = agent.clone(tools=[tool for tool in agent.tools if not _is_from_mesh(tool)])

    offers = Offers(mesh, options)
    caller = offers.caller(None)
    own_names = await _tool_names(agent)
    offer = await offers.for_turn(caller, user_texts(items), reserved=own_names)
    if run:
        run.check_held_calls(agent.name, caller)
        offer = offer.including(run.paused_tools(agent.name, caller))

    generated = run.generated_items if run else []
    calls = Calls(agent.name, offers, caller, offer, Rejections(generated))
    tools = calls.offered_tools()

    taken = own_names | {tool.name for tool in tools}
    withdrawn = [name for name in called_skills([*items, *generated]) if name not in taken]
    tools += map(calls.withdrawn_tool, withdrawn[:MOST_WITHDRAWN_TOOLS])

    for tool in tools:
        tool.tool_input_guardrails = list(tool_input_guardrails)
        tool.tool_output_guardrails = list(tool_output_guardrails)
    return agent.clone(tools=[*agent.tools, *tools])


def with_skills_sync(
    agent: Agent[Context],
    mesh: AnyClient,
    input: str | list[TResponseInputItem] | None = None,
    *,
    session: Session | None = None,
    saved: str | None = None,
    tool_input_guardrails: Sequence[ToolInputGuardrail[Context]] = (),
    tool_output_guardrails: Sequence[ToolOutputGuardrail[Context]] = (),
    **options: Unpack[Options[None]],
) -> Agent[Context]:
    """`with_skills`, for `Runner.run_sync`."""
    finding = with_skills(
        agent,
        mesh,
        input,
        session=session,
        saved=saved,
        tool_input_guardrails=tool_input_guardrails,
        tool_output_guardrails=tool_output_guardrails,
        **options,
    )
    return _default_loop().run_until_complete(finding)


def _default_loop() -> asyncio.AbstractEventLoop:
    """The loop that `Runner.run_sync` keeps for a thread, and to which a session may be bound."""
    with suppress(RuntimeError), warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        if not (loop := asyncio.get_event_loop()).is_closed():
            return loop

    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    return loop


def _is_from_mesh(tool: object) -> bool:
    return isinstance(tool, FunctionTool) and isinstance(tool.on_invoke_tool, Calls)


async def _tool_names(agent: Agent[Context]) -> set[str]:
    names = {tool.name for tool in agent.tools}
    for to in agent.handoffs:
        names.add(to.tool_name if isinstance(to, Handoff) else Handoff.default_tool_name(to))

    for server in agent.mcp_servers:
        try:
            tools = await server.list_tools()
        except UserError:
            # A filter that needs the run's context refuses only once the whole list is fetched.
            # Any other fault of the server is for the run to report.
            tools = server.cached_tools or []
        names.update(tool.name for tool in tools)
    return names
