"""A model's tool call: its arguments, and its idempotency key."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass

from .._answer import CallWarning, Failure
from .._errors import failure
from .._json import NOT_JSON, Json, decode, encode
from .text import canonical_json, sha256

# Some servers count from 0 in every reply, as in `call_0`, `call0` or `get_order:0`.
_COUNTED = re.compile(r"(^|[\W_]|^(call|tool))\d{0,3}\Z", re.ASCII)

ENCODED_TWICE = CallWarning(
    code="INPUT_COERCED",
    message="The arguments were a string that holds JSON, and were read as that object.",
)


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: object
    """The model's own JSON text where the framework has it, or else the parsed object."""
    reply: str
    """Tells the model's reply from every other, also of other conversations.

    It must be stored with the conversation, so that it is the same when the call is replayed.
    """
    position: int = 0
    """Tells the call from others with the same id and `reply`."""
    may_be_rounded: bool = False
    """Whether the arguments came from a parser that rounds long decimals."""

    def key(self, skill: str, input: Json, session_id: str | None) -> str:
        """The same in any process.

        An id that is only a counter, or ends in the tool's name, recurs for other calls. The call's
        place is then added.
        """
        recurs = _COUNTED.search(self.id) or self.id.endswith(self.name)
        place = [self.reply, self.position] if recurs else []
        intended = {"skill": skill, "input": input}
        return sha256(canonical_json([session_id, self.id, intended, *place]))


def read_arguments(arguments: object) -> tuple[Json, list[CallWarning]] | Failure:
    written: object
    try:
        text = (arguments.strip() or "{}") if isinstance(arguments, str) else encode(arguments)
        written = decode(text)
    except NOT_JSON as error:
        return _refuse(f"valid JSON: {error}")

    data = {} if written is None else written
    if isinstance(written, str):
        with suppress(*NOT_JSON):
            data = decode(written)
    if not isinstance(data, dict):
        return _refuse("an object")

    try:
        # Python's parser takes NaN, and nesting that is too deep to write again.
        encode(data)
        canonical_json([[[data]]])
    except NOT_JSON as error:
        return _refuse(f"safe to send: {error}")
    return data, [ENCODED_TWICE] if isinstance(written, str) else []


def _refuse(cause: str) -> Failure:
    return failure(
        "INPUT_INVALID_FORMAT",
        f"The arguments are not {cause}.",
        suggestion="Call again, with the arguments as one JSON object.",
    )
