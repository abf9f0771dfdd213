"""The arguments of tool calls as a model streamed them.

LangChain completes streamed JSON that is broken or cut short, so that `{"amount": 12` would refund
12 where the model meant 1250. Only a callback sees the model's own text.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk
from langchain_core.tracers.context import register_configure_hook


class StreamedArguments(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self._ids: dict[int, str] = {}
        self._pieces: defaultdict[int, list[str]] = defaultdict(list)

    def on_chat_model_start(self, *_: object, **__: object) -> None:
        """Other middleware may ask a model several times, and the last reply is the one kept."""
        self._ids.clear()
        self._pieces.clear()

    def on_llm_new_token(self, *_: object, chunk: object = None, **__: object) -> None:
        message = getattr(chunk, "message", None)
        for piece in message.tool_call_chunks if isinstance(message, AIMessageChunk) else []:
            if (index := piece["index"]) is None:
                continue
            if piece["id"]:
                self._ids[index] = piece["id"]
            self._pieces[index].append(piece["args"] or "")

    def broken(self) -> dict[str, str]:
        """The text of those that are not JSON, by the call's id."""
        texts = {id: "".join(self._pieces[index]) for index, id in self._ids.items()}
        return {id: text for id, text in texts.items() if text.strip() and not _is_json(text)}


def _is_json(text: str) -> bool:
    try:
        # Without streaming, LangChain accepts a line break within a string too.
        json.loads(text, strict=False)
    except ValueError:
        return False
    return True


_listener: ContextVar[BaseCallbackHandler | None] = ContextVar("skillmesh_streamed", default=None)
register_configure_hook(_listener, inheritable=True)


@contextmanager
def streamed_arguments() -> Iterator[StreamedArguments]:
    """Listens to the models that are asked within the block."""
    listener = StreamedArguments()
    token = _listener.set(listener)
    try:
        yield listener
    finally:
        _listener.reset(token)
