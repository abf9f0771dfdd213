"""The conversation in a form that providers accept. The graph's state stays as it is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from ._results import Block, is_result

NO_RESULT = "This call has no result: it was malformed or interrupted. It may or may not have run."
IMAGES_HEADING = "These images are part of the tool results above, in order."


def for_model(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    prompt: list[AnyMessage] = []
    for message, results in _steps(messages):
        # Chat Completions refuses an image in a tool's result. Every provider takes a user's.
        images: list[str | Block] = []
        prompt += [message, *(_as_text(it, images) for it in results), *_missing(message, results)]
        if images:
            prompt.append(HumanMessage([{"type": "text", "text": IMAGES_HEADING}, *images]))
    return prompt


def _steps(messages: Sequence[AnyMessage]) -> list[tuple[AnyMessage, list[ToolMessage]]]:
    """Each message, with the tool results that follow it."""
    steps: list[tuple[AnyMessage, list[ToolMessage]]] = []
    for message in messages:
        if steps and isinstance(message, ToolMessage):
            steps[-1][1].append(message)
        else:
            steps.append((message, []))
    return steps


def _missing(message: AnyMessage, results: Sequence[ToolMessage]) -> Iterator[ToolMessage]:
    """A paused step has no results if the user writes again.

    Providers refuse a call without one, so every later turn of that thread would fail.
    """
    if not isinstance(message, AIMessage):
        return

    answered = {it.tool_call_id for it in results}
    for id in [it["id"] for it in message.tool_calls + message.invalid_tool_calls]:
        if id and id not in answered:
            yield ToolMessage(NO_RESULT, tool_call_id=id, status="error")


def _as_text(result: ToolMessage, images: list[str | Block]) -> ToolMessage:
    """Moves a skill's images to `images`, and says where each has gone."""
    if not is_result(result) or isinstance(result.content, str):
        return result

    texts = []
    for block in result.content_blocks:
        if block["type"] == "text":
            texts.append(block["text"])
        else:
            images.append(dict(block))
            texts.append(f"(image {len(images)} in the message after the results)")
    return result.model_copy(update={"content": "\n".join(texts)})
