"""Images, sounds and binary resources in a result, which come as MCP content blocks."""

from __future__ import annotations

import base64
import re
from collections.abc import Collection
from dataclasses import dataclass

from .._json import Json
from .schemas import object_in

MCP_CONTENT = "mcp_content"


@dataclass(frozen=True)
class Image:
    base64: str
    media_type: str

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


def text_of(block: object) -> str | None:
    """None unless it is a text block."""
    fields = object_in(block)
    text = fields.get("text")
    return text if fields.get("type") == "text" and isinstance(text, str) else None


def split_content(data: object) -> tuple[object, list[object]]:
    """An output's other fields and its blocks. A `text` that only repeats the blocks is dropped."""
    blocks = object_in(data).get(MCP_CONTENT)
    if not isinstance(blocks, list):
        return data, []

    fields = {key: value for key, value in object_in(data).items() if key != MCP_CONTENT}
    texts = [text for text in map(text_of, blocks) if text is not None]
    if blocks and fields.get("text") == "\n".join(texts):
        del fields["text"]
    return fields, blocks


def without_media(whole: object, shown_types: Collection[str] = ()) -> tuple[object, list[Image]]:
    """A copy with a note in place of each block's base64, which a model cannot read as text.

    Blocks are found at any depth, as a workflow's result may hold them anywhere. Those of the
    `shown_types` reach the model in another way, and are listed.
    """
    shown = []

    def copy(value: object) -> object:
        if isinstance(value, list):
            return [copy(item) for item in value]
        if not isinstance(value, dict):
            return value

        content = _content_of(value)
        if content is None:
            return {key: copy(item) for key, item in value.items()}

        is_resource = value["type"] == "resource"
        media_type = str((value["resource"] if is_resource else value).get("mimeType")).lower()
        is_shown = len(content) > 0 and media_type in shown_types
        if is_shown:
            shown.append(Image(base64.b64encode(content).decode(), media_type))

        note = f"({len(content)} bytes, {'shown below' if is_shown else 'not shown'})"
        return value | (
            {"resource": value["resource"] | {"blob": note}} if is_resource else {"data": note}
        )

    return copy(whole), shown


def _content_of(block: Json) -> bytes | None:
    """None for data that only resembles a block of media."""
    resource = object_in(block.get("resource"))
    written = None

    if block.get("type") in ("image", "audio") and isinstance(block.get("mimeType"), str):
        written = block.get("data")
    elif block.get("type") == "resource" and "uri" in resource:
        written = resource.get("blob")
    if not isinstance(written, str):
        return None

    # Some encoders break lines.
    text = re.sub(r"\r?\n", "", written)
    try:
        content = base64.b64decode(text)
    except ValueError:
        return None
    return content if base64.b64encode(content).decode() == text else None
