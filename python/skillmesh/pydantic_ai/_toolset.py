"""The toolset: which tools a run has, and what a call to one gives."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Any

from pydantic_ai import (
    ApprovalRequired,
    BinaryContent,
    RunContext,
    ToolDefinition,
    ToolDenied,
    ToolReturn,
    UserError,
)
from pydantic_ai.tools import AgentDepsT
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from typing_extensions import Self, Unpack

from .._offer import AnyClient, Image, Offer, Offers, Options, Pause, Result
from ._arguments import ArgumentReader
from ._history import Reply, pauses_in, user_texts
from ._other_tools import forgive_unknown_names, leaves_of, other_names
from ._pausing import ask_handler, can_pause


class MeshToolset(AbstractToolset[AgentDepsT]):
    """Offers the skills that fit each run's request. One serves any number of runs at once."""

    def __init__(
        self,
        mesh: AnyClient,
        *,
        id: str = "skillmesh",
        **options: Unpack[Options[RunContext[AgentDepsT]]],
    ) -> None:
        self._id = id
        self._offers = Offers(mesh, options)
        self._user_texts: Sequence[str] = ()
        self._offer = Offer()

    @property
    def id(self) -> str:
        return self._id

    async def for_run(self, ctx: RunContext[AgentDepsT]) -> Self:
        """Each run has a copy of its own, which keeps that turn's shortlist."""
        run = copy(self)
        run._user_texts = user_texts(ctx.messages, ctx.prompt)
        run._offer = Reply.last_in(ctx.messages, self.id).offer()
        return run

    async def get_tools(self, ctx: RunContext[AgentDepsT]) -> dict[str, ToolsetTool[AgentDepsT]]:
        root = ctx.tool_manager.toolset if ctx.tool_manager else self
        namesakes = [
            it for it in leaves_of(root) if isinstance(it, MeshToolset) and it.id == self.id
        ]
        if len(namesakes) > 1 and namesakes[-1] is self:
            raise UserError("Give each MeshToolset of an agent an `id` of its own.")

        forgive_unknown_names(ctx)
        offer = await self._offers.for_turn(
            self._offers.caller(ctx),
            self._user_texts,
            previous=self._offer,
            reserved=await other_names(root, ctx, MeshToolset),
        )
        waiting = pauses_in(ctx.messages, self.id, outcome=None)
        self._offer = offer.including(pause.tool for pause in waiting)

        return {
            tool.name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=tool.name,
                    description=tool.description,
                    parameters_json_schema=deepcopy(tool.parameters),
                    strict=False,
                ),
                # Only the program's own hooks can ask for a retry, since no answer does.
                max_retries=ctx.max_retries,
                args_validator=ArgumentReader(),
                args_validator_func=self._claim_reply,
            )
            for tool in self._offer.tools
        }

    def _claim_reply(self, ctx: RunContext[AgentDepsT], /, **_arguments: object) -> None:
        """It runs before each call, also one that the program's `approval_required` holds back."""
        Reply.last_in(ctx.messages, self.id).claim_for(self._offers.caller(ctx))

    async def call_tool(
        self,
        name: str,
        tool_args: dict[str, Any],
        ctx: RunContext[AgentDepsT],
        tool: ToolsetTool[AgentDepsT],
    ) -> ToolReturn | ToolDenied:
        caller = self._offers.caller(ctx)
        reply = Reply.last_in(ctx.messages, self.id)
        call = reply.call(ctx.tool_call_id or "", name, ArgumentReader.as_written(tool_args))

        if paused := reply.pause_of(call):
            result = await self._offers.resume(caller, paused)
        else:
            rejected = pauses_in(ctx.messages, self.id, outcome="denied")
            result = await self._offers.call(caller, self._offer, call, rejected)

        asked = set()
        while isinstance(result, Pause):
            reply.save(call.id, result, self._offer)
            if can_pause(ctx):
                raise ApprovalRequired(dict(result.approval))

            # Raising would end this run with an error. So its handler, if it has one, is asked
            # once for each approval, and the model is told of one that is still pending.
            approval_id = result.approval["approval_id"]
            verdict = None if approval_id in asked else await ask_handler(ctx, tool_args, result)
            asked.add(approval_id)

            if isinstance(verdict, ToolDenied):
                return verdict
            result = await self._offers.resume(caller, result) if verdict else result.as_result()
        return _tool_return(result)


def _tool_return(result: Result) -> ToolReturn:
    """A failure is returned too, so that the model reads the same text as in any framework."""
    facts = {key: value for key, value in result.answer.items() if key != "data"}
    if result.parts is None:
        return ToolReturn(result.text, metadata=facts)

    content = [
        BinaryContent(base64.b64decode(part.base64), media_type=part.media_type)
        if isinstance(part, Image)
        else part
        for part in result.parts
    ]
    return ToolReturn(content, metadata=facts)
