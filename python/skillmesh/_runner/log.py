"""JSON Lines on stderr, with the fields and levels of the other parts of the mesh."""

from __future__ import annotations

import contextlib
import os
import select
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from .._json import Json, encode
from .masking import Mask, masked

LEVELS = {"debug": 20, "info": 30, "warn": 40, "error": 50, "silent": 100}

STDERR_FD = 2
MOST_BUFFERED_BYTES = 16 * 2**20
BYTES_A_WRITE = 2**20
LAST_LINES_SECONDS = 1
MOST_HELD_LINES = 10_000

# The mesh makes these, and they must stay whole for a line to be found.
NEVER_MASKED = ("trace_id", "call_id")


class Stderr:
    """Writes in a thread. If nobody reads, lines are dropped, and calls and heartbeats go on."""

    def __init__(self) -> None:
        # If it is closed, the next socket would get its number, and the log with it.
        while (spare := os.open(os.devnull, os.O_RDWR)) <= STDERR_FD:
            pass
        os.close(spare)

        self._unwritten = bytearray()
        self._changed = threading.Condition()
        threading.Thread(target=self._write_all, daemon=True).start()

    def write(self, line: str) -> None:
        with self._changed:
            if len(self._unwritten) < MOST_BUFFERED_BYTES:
                self._unwritten += line.encode(errors="replace")
                self._changed.notify_all()

    def flush(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._unwritten, LAST_LINES_SECONDS)

    def _write_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unwritten)
                chunk = self._unwritten[:BYTES_A_WRITE]

            done = len(chunk)
            # A full disk or a closed terminal loses the lines, and there is nowhere to say so.
            with contextlib.suppress(OSError):
                select.select([], [STDERR_FD], [])
                done = os.write(STDERR_FD, chunk)

            with self._changed:
                del self._unwritten[:done]
                self._changed.notify_all()


class Log:
    def __init__(
        self,
        level: str,
        write: Callable[[str], None],
        about: Json | None = None,
        mask: Mask = str,
    ) -> None:
        self.level = level
        self._write = write
        self._about = about or {}
        self._mask = mask
        self._held: deque[tuple[Json, Json]] | None = None

    def child(self, mask: Mask, **about: object) -> Log:
        """A log whose lines have these fields too, and are masked."""
        return Log(self.level, self._write, about, mask)

    @contextlib.contextmanager
    def held_back(self) -> Iterator[None]:
        """Lines are masked and written only at the end, with the secrets that are known by then."""
        held = self._held = deque(maxlen=MOST_HELD_LINES)
        try:
            yield
        finally:
            self._held = None
            for head, fields in held:
                self._mask_and_write(head, fields)

    def info(self, msg: str, **fields: object) -> None:
        self._line(LEVELS["info"], msg, fields)

    def warn(self, msg: str, **fields: object) -> None:
        self._line(LEVELS["warn"], msg, fields)

    def error(self, msg: str, **fields: object) -> None:
        self._line(LEVELS["error"], msg, fields)

    def forward(self, line: Json) -> None:
        """Writes a line that a child process has made."""
        level = line.pop("level")
        self._line(level if isinstance(level, int) else LEVELS["info"], line.pop("msg", ""), line)

    def _line(self, level: int, msg: object, fields: Json) -> None:
        if level < LEVELS[self.level]:
            return

        head: Json = {"level": level, "time": int(time.time() * 1000), **self._about}
        if self._held is None:
            self._mask_and_write(head, {**fields, "msg": msg})
        else:
            self._held.append((head, {**fields, "msg": msg}))

    def _mask_and_write(self, head: Json, fields: Json) -> None:
        line = dict(head)
        for name, value in fields.items():
            if value is not None and name not in line:
                line[name] = value if name in NEVER_MASKED else masked(value, self._mask)
        self._write(f"{encode(line)}\n")
