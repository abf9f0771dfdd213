"""What a model's reply needs to carry, so that any process can make its calls.

It is kept in the message's own metadata, which every checkpoint holds and no model is sent. So a
graph needs no state of the mesh's.
"""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict, cast

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolCallChunk
from langchain_core.messages.tool import tool_call

from .. import _offer
from .._json import Json
from .._offer import Caller, Offer, Tool
from .._offer.rounding import TRUSTED_DIGITS, rounded_in
from ._storable import storable

METADATA_KEY = "skillmesh"
LONG_NUMBER = re.compile(rf"[\d.]{{{TRUSTED_DIGITS + 1}}}")


class Verbatim(TypedDict):
    """Arguments that the message cannot hold, and what it holds in their place."""

    text: str
    stand_in: Json


class Record(TypedDict):
    id: str
    offer: str
    owner: list[str | None]
    verbatim: dict[str, Verbatim]


@dataclass(frozen=True)
class Turn:
    """What the model is offered, and for whom."""

    caller: Caller
    offer: Offer
    own_names: Sequence[str]

    def skill(self, name: str | None) -> Tool | None:
        return self.offer.tool(name) if name and name not in self.own_names else None


def with_record(reply: AIMessage, turn: Turn, streamed: list[ToolCallChunk]) -> AIMessage:
    # LangChain ends a run at a call that it cannot parse. As an ordinary call, it gets an answer.
    unparsed = [it for it in reply.invalid_tool_calls if turn.skill(it["name"])]
    written = [(call, _take_text(call, streamed)) for call in reply.tool_calls] + [
        (tool_call(name=it["name"] or "", args={}, id=it["id"]), it["args"]) for it in unparsed
    ]
    if not written:
        return reply

    calls: dict[str, ToolCall] = {}
    verbatim: dict[str, Verbatim] = {}
    for call, text in written:
        # Some servers leave ids out, or give one id to several calls.
        id = call["id"] if call["id"] and call["id"] not in calls else f"call_{uuid.uuid4().hex}"
        calls[id] = {**call, "id": id}

        if skill := turn.skill(call["name"]):
            # A model may use the skill's name on the mesh, which a reviewing middleware would miss.
            calls[id]["name"] = skill.name
            calls[id]["args"] = stand_in = _stand_in(call["args"], text)
            if exact := _exact_text(call["args"], text):
                verbatim[id] = Verbatim(text=exact, stand_in=stand_in)

    record = Record(
        id=uuid.uuid4().hex,
        offer=turn.offer.dumps(),
        owner=turn.caller.owner,
        verbatim=verbatim,
    )
    return reply.model_copy(
        update={
            # Some providers' content blocks repeat the arguments.
            "content": storable(reply.content),
            "tool_calls": list(calls.values()),
            "invalid_tool_calls": [it for it in reply.invalid_tool_calls if it not in unparsed],
            "response_metadata": {**reply.response_metadata, METADATA_KEY: record},
        }
    )


def _take_text(call: ToolCall, streamed: list[ToolCallChunk]) -> str | None:
    """Takes the first with the call's id, since ids may repeat."""
    written = next((it for it in streamed if it["id"] == call["id"]), None)
    if written is None:
        return None

    streamed.remove(written)
    text = (written["args"] or "").strip()
    # For a provider that streams parsed arguments, LangChain writes the text itself.
    is_rewritten = written["index"] is None and text == json.dumps(call["args"])
    return text if text and not is_rewritten else None


def _stand_in(arguments: Json, text: str | None) -> Json:
    return {} if text and _object_in(text) is None else cast(Json, storable(arguments))


def _exact_text(arguments: Json, text: str | None) -> str | None:
    """The arguments as text, if the message cannot hold them as the model wrote them."""
    if text and _object_in(text) is None:
        return text
    if text and LONG_NUMBER.search(text) and _object_in(text) == arguments:
        return text
    if storable(arguments) != arguments and rounded_in(arguments) is None:
        return json.dumps(arguments)
    return None


def _object_in(text: str) -> Json | None:
    try:
        # Without streaming, LangChain accepts a line break within a string too.
        value = json.loads(text, strict=False)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def last_record(messages: Sequence[BaseMessage]) -> Record | None:
    """That of the model's latest reply."""
    reply = next((it for it in reversed(messages) if isinstance(it, AIMessage)), None)
    return reply.response_metadata.get(METADATA_KEY) if reply else None


def as_written(call: ToolCall, record: Record) -> _offer.ToolCall:
    """The call with the model's own arguments, unless a person or a middleware has edited them."""
    id = call["id"] or ""
    kept = record["verbatim"].get(id)
    arguments = kept["text"] if kept and kept["stand_in"] == call["args"] else call["args"]
    # LangChain's cache gives one reply, ids and all, to several conversations.
    unique_id = f"{record['id']} {id}"
    is_parsed = not isinstance(arguments, str)
    return _offer.ToolCall(
        unique_id, call["name"], arguments, record["id"], may_be_rounded=is_parsed
    )
