"""What the toolset reads from a message history, and what it keeps there for a paused run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_ai import (
    ModelMessage,
    ModelResponse,
    TextContent,
    ToolReturnPart,
    UserContent,
    UserError,
    UserPromptPart,
)

from .._offer import Caller, Offer, Pause, ToolCall, read_arguments

Prompt = str | Sequence[UserContent]


@dataclass
class Reply:
    """A model's response. Its metadata holds the paused calls, so they travel with the history."""

    response: ModelResponse
    toolset_id: str

    @staticmethod
    def last_in(messages: Sequence[ModelMessage], toolset_id: str) -> Reply:
        responses = (it for it in reversed(messages) if isinstance(it, ModelResponse))
        return Reply(next(responses, ModelResponse([])), toolset_id)

    @property
    def id(self) -> str:
        """A server that counts its calls may count its responses too, so the time is added."""
        return f"{self.response.provider_response_id} {self.response.timestamp.timestamp()}"

    def call(self, id: str, name: str, arguments: object) -> ToolCall:
        """Some providers' clients, such as Gemini's, give a dict in place of the model's text."""
        is_parsed = any(isinstance(it, dict) for it in self._arguments_of(id))
        return ToolCall(id, name, arguments, self.id, may_be_rounded=is_parsed)

    def offer(self) -> Offer:
        text = self._saved().get("offer")
        return Offer.loads(text) if text else Offer()

    def pauses(self) -> dict[str, Pause]:
        texts = self._saved().get("pauses", {})
        return {call_id: Pause.loads(text) for call_id, text in texts.items()}

    def pause_of(self, call: ToolCall) -> Pause | None:
        """None also if the program has just changed the arguments, which makes it a new call."""
        pause = self.pauses().get(call.id)
        if pause is None or pause.is_for(call):
            return pause

        # If the program changed them before the pause, the history still has the model's own.
        written = map(read_arguments, self._arguments_of(call.id))
        return pause if read_arguments(call.arguments) in written else None

    def save(self, call_id: str, pause: Pause, offer: Offer) -> None:
        pauses = self._saved().get("pauses", {}) | {call_id: pause.dumps()}
        self._add(offer=offer.dumps(), pauses=pauses)

    def claim_for(self, caller: Caller) -> None:
        """The first caller owns its calls."""
        caller.check_owner(self._saved().get("owner", caller.owner), UserError)
        self._add(owner=caller.owner)

    def _arguments_of(self, call_id: str) -> list[object]:
        return [it.args for it in self.response.tool_calls if it.tool_call_id == call_id]

    def _saved(self) -> dict[str, Any]:
        saved: dict[str, Any] = (self.response.metadata or {}).get(self.toolset_id, {})
        return saved

    def _add(self, **fields: object) -> None:
        metadata = self.response.metadata or {}
        self.response.metadata = metadata | {self.toolset_id: self._saved() | fields}


def pauses_in(
    messages: Sequence[ModelMessage], toolset_id: str, *, outcome: str | None
) -> Iterator[Pause]:
    """The calls that paused and then had this outcome. With None, those that still wait."""
    waiting: dict[str, Pause] = {}

    for message in messages:
        if isinstance(message, ModelResponse):
            waiting = Reply(message, toolset_id).pauses()

        for part in message.parts:
            if isinstance(part, ToolReturnPart):
                pause = waiting.pop(part.tool_call_id, None)
                if pause and part.outcome == outcome:
                    yield pause

    if outcome is None:
        yield from waiting.values()


def user_texts(messages: Sequence[ModelMessage], prompt: Prompt | None) -> list[str]:
    parts = [part for message in messages for part in message.parts]
    prompts = [part.content for part in parts if isinstance(part, UserPromptPart)]
    return [_text_of(it) for it in (*prompts, prompt) if it is not None]


def _text_of(prompt: Prompt) -> str:
    items = [prompt] if isinstance(prompt, str) else prompt
    texts = [item.content if isinstance(item, TextContent) else item for item in items]
    return "\n".join(text for text in texts if isinstance(text, str))
