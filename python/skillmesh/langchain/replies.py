"""What a model's reply needs to carry, so that any process can make its calls.

It is kept in the message's own metadata, which every checkpoint holds and no model is sent. So a
graph needs no state of the mesh's.
"""

from __future__ import annotations

import json
import uuid
from collections.abc import Mapping, Sequence
from typing import TypedDict, cast

from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.messages.tool import tool_call

from .. import _offer
from .._json import Json
from .._offer import Caller, Offer
from .storable import storable

METADATA_KEY = "skillmesh"


class Verbatim(TypedDict):
    """Arguments that the message cannot hold, and what it holds in their place."""

    text: str
    stand_in: Json


class Record(TypedDict):
    id: str
    offer: str
    owner: list[str | None]
    verbatim: dict[str, Verbatim]


def owner_of(caller: Caller) -> list[str | None]:
    """The user's id and the session. Groups are left out, as they may change during a pause."""
    return [caller.on_behalf_of["id"] if caller.on_behalf_of else None, caller.session_id]


def with_record(
    reply: AIMessage, caller: Caller, offer: Offer, broken: Mapping[str, str]
) -> AIMessage:
    """`broken` has the streamed arguments that are not JSON, by the call's id."""
    # LangChain ends a run at a call that it cannot parse. As an ordinary call, it gets an answer.
    unparsed = [it for it in reply.invalid_tool_calls if offer.tool(it["name"] or "")]
    written = [(call, broken.get(call["id"] or "")) for call in reply.tool_calls] + [
        (tool_call(name=it["name"] or "", args={}, id=it["id"]), it["args"]) for it in unparsed
    ]
    if not written:
        return reply

    calls: dict[str, ToolCall] = {}
    verbatim: dict[str, Verbatim] = {}
    for call, broken_text in written:
        # Some servers leave ids out, or give one id to several calls.
        id = call["id"] if call["id"] and call["id"] not in calls else f"call_{uuid.uuid4().hex}"
        calls[id] = {**call, "id": id}

        if offer.tool(call["name"]) and (kept := _verbatim(call["args"], broken_text)):
            verbatim[id] = kept
            calls[id]["args"] = kept["stand_in"]

    record = Record(
        id=uuid.uuid4().hex, offer=offer.dumps(), owner=owner_of(caller), verbatim=verbatim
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


def _verbatim(arguments: Json, broken_text: str | None) -> Verbatim | None:
    if broken_text is not None:
        return Verbatim(text=broken_text, stand_in={})

    stand_in = cast(Json, storable(arguments))
    if stand_in == arguments:
        return None
    return Verbatim(text=json.dumps(arguments), stand_in=stand_in)


def last_record(messages: Sequence[BaseMessage]) -> Record | None:
    """That of the model's latest reply."""
    reply = next((it for it in reversed(messages) if isinstance(it, AIMessage)), None)
    return reply.response_metadata.get(METADATA_KEY) if reply else None


def as_written(call: ToolCall, record: Record) -> _offer.ToolCall:
    """The call with the model's own arguments, unless a person or a middleware has edited them."""
    id = call["id"] or ""
    kept = record["verbatim"].get(id)
    arguments = kept["text"] if kept and kept["stand_in"] == call["args"] else call["args"]
    return _offer.ToolCall(id, call["name"], arguments, reply=record["id"])
