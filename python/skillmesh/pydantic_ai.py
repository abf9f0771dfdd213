"""The mesh's skills as a toolset for Pydantic AI. See docs/pydantic-ai.md."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any

from typing_extensions import Self, Unpack

from ._answer import Failure
from ._offer import (
    AnyClient,
    FindError,
    Image,
    Offer,
    Offers,
    Options,
    Pause,
    PendingApproval,
    Result,
    ToolCall,
    needs_extra,
    read_arguments,
)

with needs_extra("pydantic-ai"):
    from pydantic_ai import (
        ApprovalRequired,
        BinaryContent,
        DeferredToolRequests,
        ModelMessage,
        ModelResponse,
        RunContext,
        TextContent,
        ToolApproved,
        ToolCallPart,
        ToolDefinition,
        ToolDenied,
        ToolReturn,
        ToolReturnPart,
        UserContent,
        UserError,
        UserPromptPart,
    )
    from pydantic_ai.tools import AgentDepsT
    from pydantic_ai.toolsets import AbstractToolset, CombinedToolset, ToolsetTool, WrapperToolset

__all__ = ["FindError", "MeshToolset", "PendingApproval"]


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
        """A run is one turn, and has a copy of its own."""
        run = copy(self)
        run._user_texts = _user_texts(ctx)
        run._offer = _Saved(self.id, _last_response(ctx.messages)).offer()
        return run

    async def get_tools(self, ctx: RunContext[AgentDepsT]) -> dict[str, ToolsetTool[AgentDepsT]]:
        root = ctx.tool_manager.toolset if ctx.tool_manager else self
        offer = await self._offers.for_turn(
            self._offers.caller(ctx),
            self._user_texts,
            previous=self._offer,
            reserved=await self._other_names(root, ctx),
        )
        waiting = [pause.tool for pause, outcome in self._pauses(ctx) if outcome is None]
        self._offer = offer.including(waiting)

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
                args_validator=_ArgumentReader(),
            )
            for tool in self._offer.tools
        }

    async def call_tool(
        self,
        name: str,
        tool_args: dict[str, Any],
        ctx: RunContext[AgentDepsT],
        tool: ToolsetTool[AgentDepsT],
    ) -> ToolReturn | ToolDenied:
        response = _last_response(ctx.messages)
        saved = _Saved(self.id, response)
        caller = self._offers.caller(ctx)
        call = ToolCall(
            id=ctx.tool_call_id or "",
            name=name,
            arguments=_ArgumentReader.as_written(tool_args),
            reply=f"{response.provider_response_id} {response.timestamp.timestamp()}",
        )

        # The program may have changed the arguments, and then this is a new call.
        paused = saved.pauses().get(call.id)
        if paused and paused.is_for(call):
            result = await self._offers.resume(caller, paused)
        else:
            rejected = (pause for pause, outcome in self._pauses(ctx) if outcome == "denied")
            result = await self._offers.call(caller, self._offer, call, rejected)

        handled = set()
        while isinstance(result, Pause):
            saved.add(call.id, result, self._offer)
            if _can_pause(ctx):
                raise ApprovalRequired(dict(result.approval))

            # Raising would end this run with an error. Its handler, if any, is asked once for each
            # approval, and the model is told of one that is still pending.
            approval_id = result.approval["approval_id"]
            part = ToolCallPart(ctx.tool_name or name, tool_args, call.id)
            reply = None if approval_id in handled else await _ask_handler(ctx, part, result)
            handled.add(approval_id)

            if isinstance(reply, ToolDenied):
                return reply
            result = await self._offers.resume(caller, result) if reply else result.as_result()
        return _tool_return(result)

    async def _other_names(
        self, toolset: AbstractToolset[AgentDepsT], ctx: RunContext[AgentDepsT]
    ) -> set[str]:
        """The names of the run's other tools, since two tools of one name would end the run."""
        leaves: list[AbstractToolset[AgentDepsT]] = []
        toolset.apply(leaves.append)
        meshes = [leaf.id for leaf in leaves if isinstance(leaf, MeshToolset)]

        if meshes.count(self.id) > 1:
            raise UserError("Give each MeshToolset of an agent an `id` of its own.")
        if not meshes:
            return set(await toolset.get_tools(ctx))
        if isinstance(toolset, WrapperToolset):
            return await self._other_names(toolset.wrapped, ctx)

        parts = toolset.toolsets if isinstance(toolset, CombinedToolset) else []
        return {name for part in parts for name in await self._other_names(part, ctx)}

    def _pauses(self, ctx: RunContext[AgentDepsT]) -> Iterator[tuple[Pause, str | None]]:
        """Each call of the conversation that has paused, with its outcome if it has one by now."""
        waiting: dict[str, Pause] = {}

        for message in ctx.messages:
            if isinstance(message, ModelResponse):
                waiting = _Saved(self.id, message).pauses()
            for part in message.parts:
                if isinstance(part, ToolReturnPart) and part.tool_call_id in waiting:
                    yield waiting.pop(part.tool_call_id), part.outcome
        for pause in waiting.values():
            yield pause, None


@dataclass
class _Saved:
    """What a paused run needs in order to go on.

    It is kept in the metadata of the model's response, and so travels with the message history.
    """

    toolset_id: str
    response: ModelResponse

    def offer(self) -> Offer:
        text = self._fields().get("offer")
        return Offer.loads(text) if text else Offer()

    def pauses(self) -> dict[str, Pause]:
        texts = self._fields().get("pauses", {})
        return {call_id: Pause.loads(text) for call_id, text in texts.items()}

    def add(self, call_id: str, pause: Pause, offer: Offer) -> None:
        pauses = self._fields().get("pauses", {}) | {call_id: pause.dumps()}
        fields = {"offer": offer.dumps(), "pauses": pauses}
        self.response.metadata = (self.response.metadata or {}) | {self.toolset_id: fields}

    def _fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = (self.response.metadata or {}).get(self.toolset_id, {})
        return fields


class _ArgumentReader:
    """Refuses nothing, since a refusal uses up the tool's retries. The router checks the input."""

    class _Unreadable(str):
        pass

    def validate_json(self, input: str | bytes | bytearray, **_: object) -> dict[str, object]:
        text = input if isinstance(input, str) else input.decode()
        read = read_arguments(text)
        return {"INVALID_JSON": self._Unreadable(text)} if isinstance(read, Failure) else read[0]

    def validate_python(self, input: object, **_: object) -> object:
        return input

    @classmethod
    def as_written(cls, arguments: dict[str, object]) -> object:
        text = arguments.get("INVALID_JSON")
        return text if isinstance(text, cls._Unreadable) else arguments


def _last_response(messages: Sequence[ModelMessage]) -> ModelResponse:
    responses = (it for it in reversed(messages) if isinstance(it, ModelResponse))
    return next(responses, ModelResponse([]))


def _user_texts(ctx: RunContext[AgentDepsT]) -> list[str]:
    parts = [part for message in ctx.messages for part in message.parts]
    prompts = [part.content for part in parts if isinstance(part, UserPromptPart)]
    return [_text_of(prompt) for prompt in (*prompts, ctx.prompt) if prompt is not None]


def _text_of(prompt: str | Sequence[UserContent]) -> str:
    items = [prompt] if isinstance(prompt, str) else prompt
    texts = [item.content if isinstance(item, TextContent) else item for item in items]
    return "\n".join(text for text in texts if isinstance(text, str))


def _can_pause(ctx: RunContext[AgentDepsT]) -> bool:
    """Whether `DeferredToolRequests` is among this run's output types.

    Pydantic AI has no public way to ask. If this way goes, the run pauses, and Pydantic AI says
    what to add to an agent that cannot.
    """
    submitter: Any = getattr(ctx, "_output_submitter", None)
    try:
        return bool(submitter.ctx.deps.output_schema.allows_deferred_tools)
    except AttributeError:
        return True


async def _ask_handler(
    ctx: RunContext[AgentDepsT], part: ToolCallPart, pause: Pause
) -> ToolApproved | ToolDenied | None:
    """What a capability such as `HandleDeferredToolCalls` says, if the run has one."""
    metadata = {part.tool_call_id: dict(pause.approval)}
    requests = DeferredToolRequests(approvals=[part], metadata=metadata)
    results = ctx.tool_manager and await ctx.tool_manager.resolve_deferred_tool_calls(requests)

    reply = results.to_tool_call_results().get(part.tool_call_id) if results else None
    if isinstance(reply, ToolApproved) and reply.override_args is not None:
        return ToolDenied("The call has not run: other arguments would need another approval.")
    return reply if isinstance(reply, ToolApproved | ToolDenied) else None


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
