"""What a model is told of an answer."""

from __future__ import annotations

from dataclasses import dataclass

from .._answer import Answer
from .._json import Json
from .media import MCP_CONTENT, Image, split_content, text_of, without_media
from .schemas import object_in
from .text import clip, compact_json

__all__ = ["Image", "Result", "result_of"]

MOST_CHARACTERS = 16_000
# Room for the most that an Agent Skill gives at once, with all its escapes.
MOST_OF_AGENT_SKILL = 2**20
# The types that every provider accepts. Any other makes a provider refuse the whole request.
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


@dataclass(frozen=True)
class Result:
    answer: Answer[object]
    """All of it, for the program."""
    text: str
    """For a model that reads only text."""
    parts: list[str | Image] | None = None
    """Texts and images in order, to use in place of `text`. None if there is no image to show."""


def result_of(answer: Answer[object], *, images: bool = False) -> Result:
    if not answer.ok:
        return Result(answer, _text({"error": answer.error}, MOST_CHARACTERS))

    fields, blocks = split_content(answer.data)
    data = {**object_in(fields), MCP_CONTENT: blocks} if blocks else answer.data
    most = MOST_OF_AGENT_SKILL if _is_from_agent_skill(answer.data) else MOST_CHARACTERS

    # Warnings come first, so that clipping the text does not remove them.
    warnings: Json = {"warnings": answer.warnings} if answer.warnings else {}
    parts = (
        _parts(warnings if fields == {} else warnings | {"data": fields}, blocks)
        if images
        else None
    )
    return Result(answer, _text(warnings | {"data": data}, most), parts)


def _text(gist: Json, most: int) -> str:
    return clip(compact_json(without_media(gist)[0]), most)


def _is_from_agent_skill(data: object) -> bool:
    """An Agent Skill's instructions, or a piece of one of its files.

    A model that followed only the first part would go wrong, and `next_offset` would take it past
    the rest.
    """
    fields = object_in(data)
    is_piece = "file" in fields and str(fields.get("uri")).startswith("skill://")
    return is_piece or fields.keys() == {"files", "instructions"}


def _parts(gist: Json, blocks: list[object]) -> list[str | Image] | None:
    parts: list[str | Image] = []

    if gist:
        value, images = without_media(gist, IMAGE_TYPES)
        in_blocks = {image.base64 for image in without_media(blocks, IMAGE_TYPES)[1]}
        parts += [compact_json(value), *(it for it in images if it.base64 not in in_blocks)]

    for block in blocks:
        value, images = without_media(block, IMAGE_TYPES)
        if not (images and object_in(block).get("type") == "image"):
            text = text_of(block)
            parts.append(compact_json(value) if text is None else text)
        parts += images

    return _within_limit(parts) if any(isinstance(part, Image) for part in parts) else None


def _within_limit(parts: list[str | Image]) -> list[str | Image]:
    """All texts share one limit. Providers refuse a text that is blank."""
    kept: list[str | Image] = []
    left = MOST_CHARACTERS

    for part in parts:
        if isinstance(part, Image):
            kept.append(part)
        elif left > 0 and part.strip():
            kept.append(clip(part, left))
            left -= len(part)
    return kept
