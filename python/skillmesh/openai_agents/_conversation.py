"""Reads the SDK's input items, and a run that was saved as text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from .._json import NOT_JSON, Json, decode
from .._offer import Caller, Tool
from .._offer.schemas import list_in, object_in
from ._pause import check_origin, pause_in, pausing_agent_name

# The SDK begins a name with `mcp_` when it adds a server's name to that of its tool.
_SKILL_NAME = re.compile(r"(?!mcp_)[\w-]{1,64}", re.ASCII)


def user_texts(items: Iterable[object]) -> list[str]:
    messages = (item for item in map(object_in, items) if item.get("role") == "user")
    return [_text_of(message.get("content")) for message in messages]


def _text_of(content: object) -> str:
    if isinstance(content, str):
        return content
    parts = map(object_in, list_in(content))
    return "\n".join(str(part["text"]) for part in parts if part.get("type") == "input_text")


def answered_calls(items: Iterable[object]) -> Iterator[tuple[Json, object]]:
    """Each function call with its output."""
    calls: dict[object, Json] = {}
    for item in map(object_in, items):
        call_id = item.get("call_id")
        if item.get("type") == "function_call":
            calls[call_id] = item
        elif item.get("type") == "function_call_output" and call_id in calls:
            yield calls.pop(call_id), item.get("output")


def called_skills(items: Iterable[object]) -> list[str]:
    """The names of the tools whose outputs look like a skill's, the latest first."""
    names = [str(call.get("name")) for call, output in answered_calls(items) if _is_result(output)]
    return [name for name in dict.fromkeys(reversed(names)) if _SKILL_NAME.fullmatch(name)]


def _is_result(output: object) -> bool:
    if isinstance(output, str):
        return output.startswith(('{"data":', '{"error":', '{"warnings":'))
    return any(object_in(part).get("type") == "input_image" for part in list_in(output))


class SavedRun:
    """The text that `RunState.to_string()` gives."""

    def __init__(self, text: str) -> None:
        self._state: Json = {}
        with suppress(*NOT_JSON):
            self._state = object_in(decode(text))
        if "original_input" not in self._state:
            raise ValueError("`saved` must be the text that RunState.to_string() gave.")

    @property
    def input(self) -> list[object]:
        input = self._state["original_input"]
        return [{"role": "user", "content": input}] if isinstance(input, str) else list_in(input)

    @property
    def generated_items(self) -> list[object]:
        states = (self._state, *_nested_states(self._state))
        items = (item for state in states for item in list_in(state.get("generated_items")))
        return [object_in(item).get("raw_item") for item in items]

    def check_held_calls(self, agent_name: str, caller: Caller) -> None:
        for state in (self._state, *_nested_states(self._state)):
            step = object_in(object_in(state.get("current_step")).get("data"))
            for call in map(object_in, list_in(step.get("interruptions"))):
                check_origin(object_in(call.get("tool_origin")), agent_name, caller)

    def paused_tools(self, agent_name: str, caller: Caller) -> Iterator[Tool]:
        for state in _nested_states(self._state):
            name = str(object_in(state.get("current_agent")).get("name"))
            if name == pausing_agent_name(agent_name, name.rpartition("/")[2]):
                yield pause_in(state["original_input"], caller).tool


def _nested_states(state: Json) -> Iterator[Json]:
    """Those of the agents that are paused as tools, at any depth."""
    for function in list_in(object_in(state.get("last_processed_response")).get("functions")):
        if nested := object_in(object_in(function).get("agent_run_state")):
            yield nested
            yield from _nested_states(nested)
