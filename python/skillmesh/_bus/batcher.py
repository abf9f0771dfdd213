"""Gathers what is added in one turn of the event loop into messages that the server accepts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from .connection import Bus

LARGE_BYTES = 64 * 1024
"""From this size on, an item travels alone, since its receiver may make it wait."""

# A batch of this many is worth a message, and the receiver can begin while the next is gathered.
MOST_ITEMS = 32
# Small items must not add up to a large message.
MOST_BYTES = LARGE_BYTES * 3 // 4

Item = TypeVar("Item")


class Batcher(Generic[Item]):
    def __init__(self, bus: Bus, send: Callable[[list[Item]], None]) -> None:
        self._bus = bus
        self._send = send
        self._items: list[Item] = []
        self._bytes = 0
        self._is_scheduled = False

    def add(self, item: Item, size: int, *, is_last: bool = False) -> None:
        """With `is_last`, no other is expected in this turn, and the batch leaves at once."""
        # Each item is followed by a comma or the closing bracket, and the opening one is a byte.
        if self._bytes + size + 2 > min(self._bus.max_payload, MOST_BYTES):
            self.flush()

        self._items.append(item)
        self._bytes += size + 1

        if is_last or len(self._items) >= MOST_ITEMS or self._bytes >= MOST_BYTES:
            self.flush()
        elif not self._is_scheduled:
            self._is_scheduled = True
            self._bus.loop.call_soon(self._end_of_turn)

    def flush(self) -> None:
        items, self._items, self._bytes = self._items, [], 0
        if items:
            self._send(items)

    def _end_of_turn(self) -> None:
        self._is_scheduled = False
        self.flush()


def as_array(texts: Sequence[bytes]) -> bytes:
    return b"[%b]" % b",".join(texts)


def as_message(texts: Sequence[bytes]) -> bytes:
    """A single item is sent without an array, which every receiver can read."""
    return texts[0] if len(texts) == 1 else as_array(texts)
