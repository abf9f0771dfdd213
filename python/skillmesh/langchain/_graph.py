"""For a graph that is built by hand, from a model node and a `ToolNode`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AnyMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool, tool
from langgraph.constants import END
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Send
from typing_extensions import Unpack

from .._offer import AnyClient, Offer, Offers, Options
from ._prompt import for_model
from ._replies import with_record
from ._steps import OwnTool, messages_in, tools_in, turn_for, with_skill
from ._streamed import streamed_arguments

Function = Callable[..., object]


class MeshTools:
    """This turn's shortlist, for a graph's model node and its tool node."""

    def __init__(self, mesh: AnyClient, **options: Unpack[Options[Runtime[Any]]]) -> None:
        self._offers = Offers(mesh, options)

    def bind(
        self, model: BaseChatModel, tools: Sequence[OwnTool | Function] = (), **settings: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """Use it in place of `model.bind_tools(tools, **settings)`."""
        offers = self._offers
        own = [it if isinstance(it, (BaseTool, dict)) else tool(it) for it in tools]

        def bound(offer: Offer) -> Runnable[LanguageModelInput, AIMessage]:
            # Providers refuse an empty list of tools, and settings about tools without any.
            offered = [*own, *tools_in(offer)]
            return model.bind_tools(offered, **settings) if offered else model

        def ask(prompt: LanguageModelInput) -> AIMessage:
            messages, caller = _messages_of(prompt), offers.caller(get_runtime())
            turn = offers.blocking(turn_for(offers, caller, messages, own))

            with streamed_arguments() as streamed:
                reply = bound(turn.offer).invoke(for_model(messages))
            return with_record(reply, turn, streamed.calls())

        async def aask(prompt: LanguageModelInput) -> AIMessage:
            messages, caller = _messages_of(prompt), offers.caller(get_runtime())
            turn = await turn_for(offers, caller, messages, own)

            with streamed_arguments() as streamed:
                reply = await bound(turn.offer).ainvoke(for_model(messages))
            return with_record(reply, turn, streamed.calls())

        return RunnableLambda(ask, aask, name="skillmesh")

    def node(
        self,
        tools: Sequence[BaseTool | Function] = (),
        *,
        name: str = "tools",
        messages_key: str = "messages",
        **settings: Any,
    ) -> ToolNode:
        """Use it in place of `ToolNode(tools, **settings)`."""
        return _OneCallNode(
            tools,
            name=name,
            messages_key=messages_key,
            wrap_tool_call=lambda it, run: run(with_skill(self._offers, it, messages_key)),
            awrap_tool_call=lambda it, run: run(with_skill(self._offers, it, messages_key)),
            **settings,
        )


def _messages_of(prompt: LanguageModelInput) -> list[AnyMessage]:
    if isinstance(prompt, str):
        prompt = [prompt]
    messages = prompt.to_messages() if isinstance(prompt, PromptValue) else prompt
    return cast("list[AnyMessage]", convert_to_messages(messages))


def tools_condition(
    state: object, messages_key: str = "messages", node: str = "tools"
) -> list[Send] | str:
    """As LangGraph's own, but each call is a task of its own, as it is in `create_agent`.

    Calls that shared a task would share its interrupt, and would all run again on resuming.
    """
    reply = messages_in(state, messages_key)[-1]
    calls = reply.tool_calls if isinstance(reply, AIMessage) else []
    return [Send(node, [call]) for call in calls] or END


class _OneCallNode(ToolNode):
    def invoke(self, input: object, config: RunnableConfig | None = None, **kwargs: Any) -> object:
        return super().invoke(_one_call(input), config, **kwargs)

    async def ainvoke(
        self, input: object, config: RunnableConfig | None = None, **kwargs: Any
    ) -> object:
        return await super().ainvoke(_one_call(input), config, **kwargs)


def _one_call(input: object) -> object:
    if isinstance(input, list) and len(input) == 1 and isinstance(input[0], dict):
        return input
    raise ValueError(
        "The mesh's tool node takes one call at a time. "
        "Route to it with skillmesh.langchain.tools_condition, in place of LangGraph's."
    )
