"""Gives an agent the tools of one turn."""

from __future__ import annotations

import asyncio
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeVar
from uuid import uuid4

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    ItemHelpers,
    Session,
    ToolInputGuardrail,
    ToolOutputGuardrail,
    ToolOutputImage,
    ToolOutputText,
    TResponseInputItem,
)
from agents.tool_context import ToolContext
from typing_extensions import Unpack

from .._offer import AnyClient, Caller, Offer, Offers, Options, Pause, Result, Tool, ToolCall
from ._conversation import SavedRun, user_texts
from ._pause import Pauser
from ._rejections import Rejections

Context = TypeVar("Context")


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

    offers = Offers(mesh, options)
    caller = offers.caller(None)
    offer = await offers.for_turn(caller, user_texts(items), reserved=_tool_names(agent))
    if run:
        offer = offer.including(run.paused_tools(agent.name))

    calls = _Calls(offers, caller, offer, Rejections(run.generated_items if run else []))
    tools = [calls.function_tool(agent.name, tool) for tool in offer.tools]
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


def _tool_names(agent: Agent[Context]) -> Iterator[str]:
    yield from (tool.name for tool in agent.tools)
    for target in agent.handoffs:
        yield target.tool_name if isinstance(target, Handoff) else Handoff.default_tool_name(target)


class _Calls:
    """Makes the calls of one agent in one run."""

    def __init__(
        self, offers: Offers[None], caller: Caller, offer: Offer, rejections: Rejections
    ) -> None:
        self._offers = offers
        self._caller = caller
        self._offer = offer
        self._rejections = rejections

    def function_tool(self, agent_name: str, tool: Tool) -> FunctionTool:
        pauser = Pauser(agent_name, tool)

        async def invoke(context: ToolContext[object], arguments: str) -> object:
            if not pauser.is_paused(context):
                outcome = await self._call(tool, context, arguments)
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

        return pauser.function_tool(invoke)

    async def _call(
        self, tool: Tool, context: ToolContext[object], arguments: str
    ) -> Result | Pause:
        # A tool learns nothing of the reply that called it. A random name for that will do, since
        # the SDK starts a call only once, and a pause keeps its key.
        call = ToolCall(context.tool_call_id, tool.name, arguments, reply=uuid4().hex)
        rejected = self._rejections.of(context, tool)
        return await self._offers.call(self._caller, self._offer, call, rejected)


def _output_of(result: Result) -> str | list[ToolOutputText | ToolOutputImage]:
    if result.parts is None:
        return result.text
    return [
        ToolOutputText(text=it) if isinstance(it, str) else ToolOutputImage(image_url=it.data_url)
        for it in result.parts
    ]
