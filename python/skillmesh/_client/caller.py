"""Sends calls in batches and matches up what comes back, all on one inbox."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Protocol, cast

from .._answer import Answer, Failure, as_answer
from .._bus import failures, subjects
from .._bus.batcher import Batcher, as_message
from .._json import Json, decode, encode

if TYPE_CHECKING:
    from .._bus.connection import Bus
    from .._bus.link import Message


class Listener(Protocol):
    """Any of these may be called for a call that is already settled."""

    def is_awaited(self, call_id: int) -> bool: ...

    def answered(self, call_id: int, answer: Answer[object]) -> None: ...

    def undelivered(self, call_id: int, cause: Failure) -> None:
        """No router got it."""

    def kept_alive(self, call_id: int) -> bool:
        """A keepalive has come for the call. Returns whether the client still waits for it."""

    def fail_all(self, cause: Failure) -> None: ...


class Caller:
    def __init__(self, bus: Bus, agent: str | None, listener: Listener) -> None:
        self._bus = bus
        self._listener = listener
        self._subject = subjects.agent("invoke", agent)
        # Keepalives are echoed and calls cancelled there, since every agent may publish on it.
        self._signal_subject = subjects.agent("feedback", agent)
        self._inbox = subjects.new_inbox(self._subject)
        self._batcher = Batcher(bus, self._publish)
        self._last_id = 0

        bus.subscribe(f"{self._inbox}.*", self._receive)
        bus.on_denied.append(self._deny)

    def send(self, call_id: int, request: bytes, *, is_alone: bool) -> None:
        """Ids must rise in the order of sending."""
        self._last_id = call_id
        self._batcher.add((call_id, request), len(request), is_last=is_alone)

    def cancel(self, cancellation: Mapping[str, object]) -> None:
        # The calls of this turn leave first, so that the cancellation does not overtake them.
        self._batcher.flush()
        self._signal(cancellation)

    def _signal(self, body: Mapping[str, object]) -> None:
        self._bus.publish(self._signal_subject, encode(body).encode())

    def _publish(self, calls: list[tuple[int, bytes]]) -> None:
        calls = [call for call in calls if self._listener.is_awaited(call[0])]
        if not calls:
            return

        # The reply subject names the calls, since "no responders" comes back without a body.
        reply = f"{self._inbox}.{calls[0][0]}-{calls[-1][0]}"
        if not self._bus.publish(self._subject, as_message([text for _, text in calls]), reply):
            for call_id, _ in calls:
                self._listener.undelivered(call_id, failures.not_connected())

    def _deny(self, refused: str) -> None:
        if refused == self._subject.lower():
            self._listener.fail_all(failures.denied(self._subject))

    def _receive(self, message: Message) -> None:
        if message.no_responders:
            for it in self._ids_in(message.subject):
                self._listener.undelivered(it, failures.no_router())
            return

        parsed = cast("Json | list[Json]", decode(message.data.decode()))
        for body in parsed if isinstance(parsed, list) else [parsed]:
            if isinstance(call_id := body.get("id"), int):
                self._listener.answered(call_id, as_answer(body))
            elif body.get("working"):
                self._echo_keepalive(message.subject, body.get("sign"))
            else:
                for it in self._ids_in(message.subject):
                    self._listener.answered(it, as_answer(deepcopy(body)))

    def _echo_keepalive(self, reply: str, sign: object) -> None:
        """Tells the router that the client still waits. Otherwise a queued call is not started."""
        awaited = [it for it in self._ids_in(reply) if self._listener.kept_alive(it)]
        if awaited and sign is not None:
            self._signal({"reply": reply, "sign": sign})

    def _ids_in(self, reply: str) -> range:
        first, last = map(int, reply.rpartition(".")[2].split("-"))
        return range(first, min(last, self._last_id) + 1)
