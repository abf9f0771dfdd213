"""Remembers the calls that the program has rejected, so that a model's repeat is not sent."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from weakref import WeakValueDictionary

from agents.agent_tool_state import get_agent_tool_state_scope
from agents.tool_context import ToolContext

from .._answer import Failure
from .._json import NOT_JSON, Json, decode
from .._offer import Pause, Tool, read_arguments
from .._offer.approval import Call, pause_of
from .._offer.schemas import object_in
from ._conversation import answered_calls


class _Pauses(list[Pause]):
    """A list that can be held weakly."""


# The agents of one run share its rejections, since one may hand the conversation to another.
# An entry lasts as long as an agent that has used it.
_by_run: WeakValueDictionary[str | None, _Pauses] = WeakValueDictionary()


class Rejections:
    """A tool can read the run's input and a saved run's items, but not what the run has added."""

    def __init__(self, saved_items: list[object]) -> None:
        self._saved_items = saved_items
        self._added: dict[str | None, _Pauses] = {}

    def add(self, context: ToolContext[object], pause: Pause) -> None:
        run = get_agent_tool_state_scope(context)
        self._added[run] = _by_run.setdefault(run, _Pauses())
        self._added[run].append(pause)

    def of(self, context: ToolContext[object], tool: Tool) -> list[Pause]:
        run = get_agent_tool_state_scope(context)
        if shared := _by_run.get(run):
            self._added[run] = shared

        earlier = _rejected_in([*context.turn_input, *self._saved_items], tool)
        return [*earlier, *(pause for pauses in self._added.values() for pause in pauses)]


def _rejected_in(items: Iterable[object], tool: Tool) -> Iterator[Pause]:
    """The tool's calls that the program has rejected, as their outputs tell."""
    for item, output in answered_calls(items):
        if item.get("name") != tool.name:
            continue
        error, read = _error_in(output), read_arguments(item.get("arguments"))
        if error.get("code") != "APPROVAL_DENIED" or isinstance(read, Failure):
            continue

        call = Call(tool, tool.input_of(read[0]), idempotency_key="", decision_id=None)
        if pause := pause_of(call, object_in(error.get("details")), str(error.get("message"))):
            yield pause


def _error_in(output: object) -> Json:
    if isinstance(output, str) and output.startswith('{"error"'):
        with suppress(*NOT_JSON):
            return object_in(decode(output)["error"])
    return {}
