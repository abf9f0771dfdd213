"""A call's result as a tool message."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from langchain_core.messages import BaseMessage, ToolMessage

from .._offer import Image, Pause, Result
from .replies import METADATA_KEY
from .storable import storable

Block = dict[str, Any]


class MessageFields(TypedDict):
    """Those of a `ToolMessage`, as plain data."""

    content: str | list[str | Block]
    artifact: object
    status: Literal["success", "error"]
    response_metadata: dict[str, object]


def fields_of(result: Result, rejected: Pause | None = None) -> MessageFields:
    return MessageFields(
        content=[_block_of(part) for part in result.parts] if result.parts else result.text,
        artifact=storable(result.answer),
        status="success" if result.answer.ok else "error",
        response_metadata={METADATA_KEY: {"rejected": rejected.dumps()} if rejected else {}},
    )


def _block_of(part: str | Image) -> Block:
    if isinstance(part, Image):
        return {"type": "image", "base64": part.base64, "mime_type": part.media_type}
    return {"type": "text", "text": part}


def rejected_in(messages: Sequence[BaseMessage]) -> list[Pause]:
    notes = [it.response_metadata[METADATA_KEY] for it in messages if is_result(it)]
    return [Pause.loads(note["rejected"]) for note in notes if "rejected" in note]


def is_result(message: BaseMessage) -> bool:
    return isinstance(message, ToolMessage) and METADATA_KEY in message.response_metadata
