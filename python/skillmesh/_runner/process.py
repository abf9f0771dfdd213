"""A child process and the channel to it. Whatever stays in its process group ends with it."""

from __future__ import annotations

import asyncio
import os
import signal
import socket
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Callable
from contextlib import ExitStack, suppress

from .._child.protocol import MAX_MESSAGE_BYTES
from .._json import Json, encode
from .lines import Lines

LONGEST_PRINTED_LINE = 16 * 1024
# A process that has left the group may hold the pipes open.
LAST_OUTPUT_SECONDS = 0.5

# `subprocess` cannot put a file at descriptor 3 without a hook that is unsafe beside threads. So
# the channel comes as stdin, and this moves it.
LAUNCHER = """
import os, sys
os.dup2(0, 3)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.execv(sys.argv[1], sys.argv[1:])
"""

# Its stdin closes however the runner dies. A child that holds the GIL could not see to this itself.
WATCHDOG = """
import os, signal, sys
sys.stdin.read()
try:
    os.killpg(int(sys.argv[1]), signal.SIGKILL)
except OSError:
    pass
"""

BARE_PYTHON = (sys.executable, "-I", "-S", "-c")
CHILD = (sys.executable, "-u", "-m", "skillmesh._child")


class Process:
    def __init__(
        self, on_message: Callable[[bytes], None], on_output: Callable[[bytes], None]
    ) -> None:
        """If `on_message` raises, the process is killed."""
        self._loop = asyncio.get_running_loop()
        self._on_message = on_message
        self._channel = Lines(MAX_MESSAGE_BYTES, self._receive, self._receive_piece)
        self._outputs = [Lines(LONGEST_PRINTED_LINE, on_output, on_output) for _ in ("out", "err")]
        self._unsent: list[str] = []
        self._pid: int | None = None
        self._cause: str | None = None
        self._is_dismissed = False

    @property
    def is_listening(self) -> bool:
        return not (self._pid is None or self._is_dismissed or self._channel.transport.is_closing())

    @property
    def unread_bytes(self) -> int:
        return self._channel.transport.get_write_buffer_size()

    async def run(self, first: Json) -> str:
        """Starts it with this message, and returns why it ended."""
        try:
            code = await self._run(first)
        except OSError as error:
            return f"could not be started: {error}"

        for reader in (self._channel, *self._outputs):
            await reader.finish(LAST_OUTPUT_SECONDS)

        how = f"exit code {code}"
        with suppress(ValueError):
            how = signal.Signals(-code).name
        return self._cause or f"ended with {how}"

    def send(self, message: object, *, is_last: bool = True) -> None:
        """Unless it `is_last`, it waits for the others of this turn, to share their write."""
        self._unsent.append(f"{encode(message)}\n")
        if is_last:
            self._flush()
        elif len(self._unsent) == 1:
            self._loop.call_soon(self._flush)

    def dismiss(self) -> None:
        """Asks it to tear down and exit."""
        if not self.is_listening:
            return self.kill("was not needed any more")

        self._flush()
        self._is_dismissed = True
        with suppress(OSError):
            self._channel.transport.write_eof()

    def kill(self, why: str) -> None:
        self._cause = self._cause or why
        self._kill_group()

    async def _run(self, first: Json) -> int:
        with ExitStack() as on_exit:
            child = await self._spawn()
            self._pid = child.pid
            on_exit.callback(self._kill_group)

            watchdog = await asyncio.create_subprocess_exec(
                *(*BARE_PYTHON, WATCHDOG, str(child.pid)),
                stdin=PIPE,
                stdout=DEVNULL,
                stderr=DEVNULL,
                start_new_session=True,
            )
            if self._cause:
                self._kill_group()
            self.send(first)
            code = await child.wait()

        await watchdog.communicate(b"")
        return code

    async def _spawn(self) -> asyncio.subprocess.Process:
        with ExitStack() as childs_ends:
            ours, channel = socket.socketpair()
            childs_ends.callback(channel.close)
            await self._loop.connect_accepted_socket(lambda: self._channel, ours)

            stdout, stderr = [await self._pipe_to(it, childs_ends) for it in self._outputs]

            # In a session of its own it can be killed whole, and it misses the Ctrl-C of a drain.
            return await asyncio.create_subprocess_exec(
                *(*BARE_PYTHON, LAUNCHER, *CHILD),
                stdin=channel.fileno(),
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    async def _pipe_to(self, reader: Lines, childs_ends: ExitStack) -> int:
        ours, theirs = os.pipe()
        childs_ends.callback(os.close, theirs)
        await self._loop.connect_read_pipe(lambda: reader, open(ours, "rb"))
        return theirs

    def _flush(self) -> None:
        text, self._unsent = "".join(self._unsent), []
        if text and self.is_listening:
            self._channel.transport.write(text.encode())

    def _receive(self, line: bytes) -> None:
        try:
            self._on_message(line)
        except Exception:
            self.kill("sent a malformed message")

    def _receive_piece(self, piece: bytes) -> None:
        """A shorter piece is what the process was writing as it died."""
        if len(piece) > MAX_MESSAGE_BYTES:
            self.kill("sent a message that is too large")

    def _kill_group(self) -> None:
        if self._pid is not None:
            with suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)
        self._pid = None
