"""Reads the lines that a child process writes."""

from __future__ import annotations

import asyncio
import re
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import cast

# A flood of lines holds the event loop for no longer than this, so that heartbeats go on.
TURN_SECONDS = 0.02

# A line is cut between two words, since neither half of a secret would be masked.
LONGEST_WORD = 4096
WHOLE_WORDS = re.compile(rb".*[\s\"',&]", re.DOTALL)

Take = Callable[[bytes], None]


class Lines(asyncio.Protocol):
    def __init__(self, limit: int, take: Take, take_piece: Take) -> None:
        """`take_piece` gets what has outgrown the limit, or was left without a line break."""
        self._all_taken = asyncio.Event()
        self._limit = limit
        self._take = take
        self._take_piece = take_piece
        self._lines: deque[tuple[Take, bytes]] = deque()
        self._rest = bytearray()
        self._is_closed = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        *lines, rest = data.split(b"\n")
        if lines and self._rest:
            lines[0] = bytes(self._rest) + lines[0]
            self._rest.clear()

        self._rest += rest
        self._lines += ((self._take, it) for it in lines)
        if len(self._rest) > self._limit + LONGEST_WORD:
            words = WHOLE_WORDS.match(self._rest, len(self._rest) - LONGEST_WORD)
            self._end_piece(words.end() if words else len(self._rest))
        self._hand_over()

    def connection_lost(self, error: Exception | None) -> None:
        self._is_closed = True
        if self._rest:
            self._end_piece(len(self._rest))
        self._hand_over()

    async def finish(self, seconds: float) -> None:
        """Waits so long for the writers to close, and then until every line has been taken."""
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._all_taken.wait(), seconds)

        self.transport.close()
        self.connection_lost(None)
        await self._all_taken.wait()

    def _end_piece(self, length: int) -> None:
        self._lines.append((self._take_piece, bytes(self._rest[:length])))
        del self._rest[:length]

    def _hand_over(self) -> None:
        due = time.monotonic() + TURN_SECONDS

        while self._lines:
            if time.monotonic() > due:
                self.transport.pause_reading()
                asyncio.get_running_loop().call_soon(self._go_on)
                return
            take, line = self._lines.popleft()
            take(line)

        if self._is_closed:
            self._all_taken.set()

    def _go_on(self) -> None:
        self._hand_over()
        if not self._lines:
            self.transport.resume_reading()
