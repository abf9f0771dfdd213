"""What goes back to the router that sent one message: its results, and its calls' progress."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from .._bus.batcher import LARGE_BYTES, Batcher, as_array
from .._bus.failures import too_large
from .._errors import CATALOGUE, failure
from .._json import Json, encode

if TYPE_CHECKING:
    from .channel import Channel

PROGRESS_EVERY_SECONDS = 0.1
# A large result may wait for its turn until so long after its deadline.
GRACE_MS = 2000


class Replies:
    """Each request of the message must get exactly one result."""

    def __init__(self, channel: Channel, subject: str, count: int, *, is_batch: bool) -> None:
        self.channel = channel
        self.subject = subject
        self.is_batch = is_batch
        self._bus = channel.bus
        self._unsent = count
        self._batcher = Batcher(self._bus, self._publish_batch) if is_batch else None
        self._progress: dict[str, bytes] = {}
        self._came_at = self._bus.loop.time()

    def send(self, id: object, result: Json, timeout_ms: float = 0, text: bytes = b"") -> None:
        """`text` is the result with its id as JSON, if the caller has that."""
        text = text or encode({**result, "id": id}).encode()

        # A batch adds its brackets.
        if len(text) > self._bus.max_payload - 2:
            result = too_large("The answer", len(text), self._bus.max_payload)
            text = encode({**result, "id": id}).encode()

        error = cast("Json | None", result.get("error"))
        self.channel.totals.add(self._bus.loop.time() - self._came_at, error)

        if len(text) < LARGE_BYTES or not self.subject:
            self._send_small(text)
        else:
            self._send_large(id, as_array([text]) if self._batcher else text, timeout_ms)

    def report(self, id: str, progress: object) -> None:
        """The router gets the latest progress of each call, ten times a second."""
        text = encode({"id": id, "progress": progress}).encode()
        # The router would take anything but an object for the call's result.
        if not isinstance(progress, dict) or len(text) >= LARGE_BYTES:
            return

        if not self._progress:
            self._bus.loop.call_later(PROGRESS_EVERY_SECONDS, self._send_progress)
        self._progress[id] = text

    def _send_progress(self) -> None:
        while self._progress:
            self._publish(self._progress.popitem()[1])

    def _send_small(self, text: bytes) -> None:
        if self._batcher:
            self._batcher.add(text, len(text))
        else:
            self._publish(text)
        self._count_sent()

    def _send_large(self, id: object, data: bytes, timeout_ms: float) -> None:
        def on_done(has_left: bool) -> None:
            if has_left:
                return self._count_sent()

            message = "The answer was dropped, since too many large ones came before it."
            advice = CATALOGUE["OUTCOME_UNKNOWN"].suggestion
            dropped = failure("PAYLOAD_TOO_LARGE", message, suggestion=advice)
            self._send_small(encode({**dropped, "id": id}).encode())

        due = self._bus.loop.time() + (timeout_ms + GRACE_MS) / 1000
        self.channel.large_results.send(self.subject, data, due, on_done)

    def _count_sent(self) -> None:
        self._unsent -= 1
        if self._unsent > 0:
            return

        # No further result can join this batch, so it need not wait for the end of the turn.
        if self._batcher:
            self._batcher.flush()
        self.channel.unanswered -= 1

    def _publish_batch(self, texts: list[bytes]) -> None:
        self._publish(as_array(texts))

    def _publish(self, data: bytes) -> None:
        if self.subject:
            self._bus.publish(self.subject, data)
