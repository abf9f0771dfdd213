"""The arguments of tool calls as a model streamed them.

LangChain completes streamed JSON that is broken or cut short, so that `{"amount": 12` would refund
12 where the model meant 1250. Only a callback sees the model's own text.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk, ToolCallChunk
from langchain_core.tracers.context import register_configure_hook


class StreamedArguments(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self._chunks: list[AIMessageChunk] = []

    def on_chat_model_start(self, *_: object, **__: object) -> None:
        """Other middleware may ask a model several times, and the last reply is the one kept."""
        self._chunks.clear()

    def on_llm_new_token(self, *_: object, chunk: object = None, **__: object) -> None:
        message = getattr(chunk, "message", None)
        if isinstance(message, AIMessageChunk) and message.tool_call_chunks:
            self._chunks.append(message)

    def calls(self) -> list[ToolCallChunk]:
        """The pieces of each call, joined as LangChain joins them."""
        return (AIMessageChunk(content="") + self._chunks).tool_call_chunks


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
