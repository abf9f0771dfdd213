"""One tool call as a subgraph, which interrupts for as long as the call waits for an approver.

LangGraph resumes a node by running it again from its start. A tool that simply sent its call and
then interrupted would send it again before it had read the resume value, and so would run a call
that the program has rejected. A subgraph keeps the paused call in its own checkpoint.
"""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, cast

from langchain_core.runnables import RunnableConfig, RunnableLambda, patch_config
from langgraph.config import get_config
from langgraph.constants import END, START
from langgraph.graph import StateGraph
from langgraph.runtime import get_runtime
from langgraph.types import interrupt

from .._json import Json
from .._offer import Caller, Offer, Offers, Pause, Result, ToolCall
from ._results import MessageFields, fields_of
from ._storable import storable
from ._thread import Thread

HOW_TO_RESUME = "Resume with True to send the call again, or with False to reject it."


class State(TypedDict, total=False):
    pause: str
    message: MessageFields


@dataclass(frozen=True)
class PausableCall:
    offers: Offers[Any]
    caller: Caller
    offer: Offer
    tool_call: ToolCall
    thread: Thread | None

    def run(self) -> MessageFields:
        if not (self.thread and self.thread.can_resume()):
            return _unpaused(self.send())
        state = _graph.invoke({}, self._config(), context=self, durability="exit")
        return cast(State, state)["message"]

    async def arun(self) -> MessageFields:
        if not (self.thread and await self.thread.acan_resume()):
            return _unpaused(await self.asend())
        state = await _graph.ainvoke({}, self._config(), context=self, durability="exit")
        return cast(State, state)["message"]

    def send(self) -> Result | Pause:
        return self.offers.blocking(self._call(self.thread.pauses() if self.thread else []))

    async def asend(self) -> Result | Pause:
        return await self._call(await self.thread.apauses() if self.thread else [])

    async def _call(self, earlier: Sequence[Pause]) -> Result | Pause:
        """An earlier pause counts as rejected: only resuming with True sends its call again."""
        return await self.offers.call(self.caller, self.offer, self.tool_call, earlier)

    def _config(self) -> RunnableConfig:
        """Names the subgraph's checkpoints after the call, where LangGraph would use the task's id.

        `update_state` gives a paused call a new task, which would know nothing of the pause.
        """
        config = get_config()
        node, _, _ = config["configurable"]["checkpoint_ns"].rpartition(":")
        call_id = uuid.uuid5(uuid.NAMESPACE_OID, repr(self.tool_call))
        return patch_config(config, configurable={"checkpoint_ns": f"{node}:{call_id}"})


def _unpaused(outcome: Result | Pause) -> MessageFields:
    """For a run that could not go on from an interrupt."""
    return fields_of(outcome.as_result() if isinstance(outcome, Pause) else outcome)


def _rejection(pause: Pause) -> Result | None:
    """Interrupts until the program says whether to send the call again or to reject it."""
    shown = cast(Json, storable(pause.approval))
    value = interrupt(shown)

    while True:
        decision = value if isinstance(value, Mapping) else {}
        if value is True or decision.get("type") == "approve":
            return None
        if value is False or decision.get("type") == "reject":
            return pause.as_rejected(decision.get("message"))
        # An exception would not do: retry middleware would catch it, and send the call.
        value = interrupt({**shown, "error": HOW_TO_RESUME})


def _advance(state: State) -> State:
    call = get_runtime(PausableCall).context
    if "pause" not in state:
        return _state_of(call.send())

    pause = Pause.loads(state["pause"])
    cast(Thread, call.thread).keep(pause)
    if rejection := _rejection(pause):
        return _state_of(rejection)
    return _state_of(call.offers.blocking(call.offers.resume(call.caller, pause)))


async def _aadvance(state: State) -> State:
    call = get_runtime(PausableCall).context
    if "pause" not in state:
        return _state_of(await call.asend())

    pause = Pause.loads(state["pause"])
    await cast(Thread, call.thread).akeep(pause)
    if rejection := _rejection(pause):
        return _state_of(rejection)
    return _state_of(await call.offers.resume(call.caller, pause))


def _state_of(outcome: Result | Pause) -> State:
    if isinstance(outcome, Pause):
        return {"pause": outcome.dumps()}
    return {"message": fields_of(outcome)}


def _next(state: State) -> str:
    return END if "message" in state else "call"


_graph = (
    StateGraph(State, context_schema=PausableCall)
    .add_node("call", RunnableLambda(_advance, _aadvance, name="call"))
    .add_conditional_edges(START, _next)
    .add_conditional_edges("call", _next)
    .compile(name="skillmesh")
)
