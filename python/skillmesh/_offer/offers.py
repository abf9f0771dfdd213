"""What an adapter asks of the mesh: this turn's tools, a call, and a paused call again."""

from __future__ import annotations

from collections.abc import Coroutine, Iterable, Sequence
from dataclasses import asdict, replace
from typing import Generic, TypeVar, Union

from .._answer import CallWarning, Failure, MeshError
from .._client.client import Client
from .._client.sync_client import SyncClient, as_async, run_blocking
from .._errors import failure
from .._json import encode
from .approval import Call, Pause, send
from .calls import ToolCall, read_arguments
from .offer import Offer, tools_of
from .options import Caller, Context, Options, caller_of
from .result import Result, result_of
from .rounding import lost_digits, rounded_in, takes_decimals
from .tags import refusal_by_tags
from .text import clip, sha256

Value = TypeVar("Value")
AnyClient = Union[Client, SyncClient]

DEFAULT_MAX_TOKENS = 4000
# A reply such as "yes, do it" finds no skill by itself.
MESSAGES_IN_REQUEST = 3
# A router reads no more of a request.
LONGEST_REQUEST = 2000


class FindError(Exception):
    """The mesh gave no shortlist. The model is not asked, as it would answer without its tools."""

    def __init__(self, error: MeshError) -> None:
        super().__init__(error)
        self.error = error

    def __str__(self) -> str:
        return f"The mesh could not find skills. {self.error.code}: {self.error.message}"


def request_of(user_texts: Sequence[str]) -> str:
    """The user's last messages, the latest first."""
    texts = [text.strip() for text in user_texts if text.strip()]
    return "\n".join(reversed(texts[-MESSAGES_IN_REQUEST:]))


class Offers(Generic[Context]):
    """It keeps nothing of a run, so one serves any number of users at once."""

    def __init__(self, mesh: AnyClient, options: Options[Context]) -> None:
        if not isinstance(mesh, (Client, SyncClient)):
            raise TypeError("Pass a client: what connect_sync() or `await connect()` gives.")
        if unknown := options.keys() - Options.__optional_keys__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"There is no option {min(unknown)}. The options are {known}.")

        self._mesh = as_async(mesh)
        self._options = options

    def caller(self, context: Context) -> Caller:
        caller = caller_of(self._options, context)
        return (
            replace(caller, on_behalf_of=self._mesh._user)
            if caller.on_behalf_of is None
            else caller
        )

    async def for_turn(
        self,
        caller: Caller,
        user_texts: Sequence[str],
        *,
        previous: Offer | None = None,
        reserved: Iterable[str] = (),
    ) -> Offer:
        """Gives `previous` again while the turn and the caller are the same. Raises `FindError`.

        `user_texts` has the text of each of the user's messages, the oldest first. `reserved` has
        the names of the agent's other tools.
        """
        request = (caller.request or request_of(user_texts)).strip()[:LONGEST_REQUEST]
        reserved = set(reserved)
        top_k, tags = self._options.get("top_k"), self._options.get("tags")
        max_tokens = self._options.get("max_tokens", DEFAULT_MAX_TOKENS)

        # Several agents may share one conversation, and each needs a shortlist of its own.
        asker = [self._mesh._sessions.agent, asdict(caller), top_k, tags, max_tokens]
        turn = sha256(encode([asker, request, len(user_texts)]))

        if previous and previous.turn == turn:
            return previous.renamed_around(reserved)
        if not request:
            return Offer(turn=turn)

        mesh = self._for(caller)
        found = await mesh.find(request, top_k=top_k, tags=tags, session_id=caller.session_id)
        if not found.ok:
            raise FindError(found.error)

        cards = [skill["card"] for skill in found.data["skills"]]
        return Offer(tools_of(cards, max_tokens, reserved), found.data["decision_id"], turn)

    async def call(
        self, caller: Caller, offer: Offer, tool_call: ToolCall, rejected: Iterable[Pause] = ()
    ) -> Result | Pause:
        """Every failure is a `Result`, a model's mistakes too.

        `rejected` has the pauses of this conversation that the program has rejected.
        """
        tool = offer.tool(tool_call.name)
        if tool is None:
            return result_of(not_on_offer(tool_call.name, offer))

        read = read_arguments(tool_call.arguments)
        if isinstance(read, Failure):
            return result_of(read)

        arguments, warnings = read
        may_lose_digits = tool_call.may_be_rounded and takes_decimals(tool.parameters)
        if may_lose_digits and (path := rounded_in(arguments)) is not None:
            return result_of(lost_digits(path))

        input = tool.input_of(arguments)
        key = tool_call.key(tool.skill, input, caller.session_id)
        call = Call(tool, input, key, offer.decision_id)

        # The mesh knows nothing of a framework's rejection, and would run a repeat of the call
        # if an approver had approved the first. So the repeat pauses without being sent.
        for pause in rejected:
            if call.repeats(pause.call) and await pause.may_be_open(self._for(caller)):
                return pause.for_repeat(call)
        return await self._send(caller, call, warnings)

    async def resume(self, caller: Caller, pause: Pause) -> Result | Pause:
        """Sends the call again. It runs only if the mesh's approver has approved it."""
        return await self._send(caller, pause.call, [])

    def blocking(self, work: Coroutine[object, object, Value]) -> Value:
        """Waits for one of the methods above, in code that cannot await."""
        return run_blocking(self._mesh, lambda _: work)

    async def _send(
        self, caller: Caller, call: Call, warnings: list[CallWarning]
    ) -> Result | Pause:
        mesh, tags = self._for(caller), self._options.get("tags")
        if tags and (refusal := await refusal_by_tags(mesh, call.tool, tags)):
            return result_of(refusal)

        answer = await send(mesh, caller, call)
        if isinstance(answer, Pause):
            return answer

        if warnings:
            answer["warnings"] = warnings + answer.warnings
        return result_of(answer, images=self._options.get("images", True))

    def _for(self, caller: Caller) -> Client:
        """The client that has the caller's rights."""
        user = caller.on_behalf_of
        return self._mesh if user is None else self._mesh.on_behalf_of(user)


def not_on_offer(name: str, offer: Offer) -> Failure:
    names = ", ".join(tool.name for tool in offer.tools) or "none"
    return failure(
        "SKILL_NOT_FOUND",
        f"No skill named {clip(name, 128)} is on offer.",
        suggestion=f"Use one of these: {names}.",
    )
