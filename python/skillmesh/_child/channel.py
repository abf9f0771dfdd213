"""JSON Lines to and from the runner. `runners/processes/messages.ts` describes them."""

from __future__ import annotations

import itertools
import os
import socket
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import cast

from .._errors import failure
from .._json import Json, decode, encode
from .protocol import MAX_MESSAGE_BYTES

CHANNEL_FD = 3


class TooLarge(ValueError):
    pass


class Channel:
    """Any thread may send, and one receives."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=CHANNEL_FD)
        self._socket.set_inheritable(False)
        self._socket.setblocking(True)

        self._start_writing()
        # A fork must not send our messages again, or wait for a thread that it does not have.
        os.register_at_fork(after_in_child=self._start_writing)

        self._questions: dict[object, Future[Json]] = {}
        self._ids = itertools.count(1)
        self._is_open = True

    def _start_writing(self) -> None:
        self._unsent: deque[bytes] = deque()
        self._writing = threading.RLock()
        self._is_writing = False

    def messages(self) -> Iterator[Json]:
        """All but the answers to `ask`, until the runner closes the channel."""
        with suppress(ConnectionError):
            for line in self._socket.makefile("rb"):
                message = decode(line.decode())

                if message.get("op") == "answer":
                    self._answer(message["id"], cast(Json, message["answer"]))
                else:
                    yield message

        self._is_open = False
        self._give_up_questions()

    def send(self, message: Json, key: str | None = None) -> None:
        """The key names the skill that the message is about, in a file of many."""
        self.queue({**message, "key": key} if key else message)
        self.flush()

    def queue(self, message: Json) -> None:
        """The message leaves with the next flush. Raises one of NOT_JSON if it cannot be sent."""
        line = f"{encode(message)}\n".encode()
        if len(line) > MAX_MESSAGE_BYTES:
            raise TooLarge(f"it is larger than {MAX_MESSAGE_BYTES} bytes")

        self._unsent.append(line)

    def flush(self) -> None:
        with self._writing:
            # A finalizer or a signal handler may log in the middle of this thread's own write.
            if self._is_writing:
                return

            self._is_writing = True
            try:
                while self._unsent:
                    lines = [self._unsent.popleft() for _ in range(len(self._unsent))]
                    self._socket.sendall(b"".join(lines))
            except ConnectionError:
                pass  # The runner is gone, and `messages` ends too.
            finally:
                self._is_writing = False

    def ask(self, op: str, parent: object, **fields: object) -> Future[Json]:
        """Asks the runner something on behalf of the call `parent`."""
        answer: Future[Json] = Future()
        # A cancelled future would refuse the answer when it comes.
        answer.set_running_or_notify_cancel()

        question = next(self._ids)
        self._questions[question] = answer
        try:
            self.send({"op": op, "id": question, "parent": parent, **fields})
        except BaseException:
            self._questions.pop(question, None)
            raise

        if not self._is_open:
            self._give_up_questions()
        return answer

    def _answer(self, question: object, answer: Json) -> None:
        if waiting := self._questions.pop(question, None):
            waiting.set_result(answer)

    def _give_up_questions(self) -> None:
        for question in list(self._questions):
            self._answer(question, failure("CANCELLED", "The runner has closed this process."))
