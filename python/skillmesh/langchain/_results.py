"""A call's result as a tool message."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

from langchain_core.messages import BaseMessage, ToolMessage

from .._offer import Image, Result
from ._replies import METADATA_KEY
from ._storable import storable

Block = dict[str, Any]


class MessageFields(TypedDict):
    """Those of a `ToolMessage`, as plain data."""

    content: str | list[str | Block]
    artifact: object
    status: Literal["success", "error"]
    response_metadata: dict[str, object]


def fields_of(result: Result) -> MessageFields:
    return MessageFields(
        content=[_block_of(part) for part in result.parts] if result.parts else result.text,
        artifact=storable(result.answer),
        status="success" if result.answer.ok else "error",
        response_metadata={METADATA_KEY: {}},
    )


def _block_of(part: str | Image) -> Block:
    if isinstance(part, Image):
        return {"type": "image", "base64": part.base64, "mime_type": part.media_type}
    return {"type": "text", "text": part}


def is_result(message: BaseMessage) -> bool:
    return isinstance(message, ToolMessage) and METADATA_KEY in message.response_metadata
