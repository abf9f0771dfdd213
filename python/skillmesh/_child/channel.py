"""JSON Lines to and from the runner. `runners/processes/messages.ts` describes them."""

from __future__ import annotations

import itertools
import os
import signal
import socket
import threading
from concurrent.futures import Future
from queue import SimpleQueue
from typing import cast

from .._json import NOT_JSON, Json, decode, encode
from .abort import Abort

CHANNEL_FD = 3
TEARDOWN_SECONDS = 5


def _unsendable(flaw: Exception) -> Json:
    error = {
        "code": "REQUEST_INVALID",
        "message": f"The input is not JSON: {flaw}.",
        "retryable": False,
        "suggestion": "Correct the request as the message says, then send it again.",
    }
    return {"ok": False, "error": error}


class Channel:
    def __init__(self) -> None:
        self._socket = socket.socket(fileno=CHANNEL_FD)
        self._socket.set_inheritable(False)
        self._socket.setblocking(True)
        self._writing = threading.Lock()
        self._requests: SimpleQueue[Json | None] = SimpleQueue()
        self._nested: dict[object, Future[Json]] = {}
        self.aborts: dict[object, Abort] = {}
        self._ids = itertools.count(1)

        threading.Thread(target=self._read, daemon=True).start()

    def receive(self) -> Json | None:
        """The next request, or None once the runner has closed the channel."""
        return self._requests.get()

    def send(self, message: Json) -> None:
        text = encode(message)

        with self._writing:
            self._socket.sendall(f"{text}\n".encode())

    def invoke(self, parent: object, invocation: Json) -> Future[Json]:
        answer: Future[Json] = Future()
        # A cancelled future would refuse the answer when it comes.
        answer.set_running_or_notify_cancel()

        nested_id = next(self._ids)
        self._nested[nested_id] = answer
        try:
            self.send({"op": "invoke", "id": nested_id, "parent": parent, "invocation": invocation})
        except NOT_JSON as flaw:
            self._nested.pop(nested_id).set_result(_unsendable(flaw))
        return answer

    def _sample(self, request: Json) -> None:
        # Few processes are ever sampled, and each would pay for these imports as it starts.
        from .profile import sample

        samples = sample(cast(float, request["duration_ms"]))
        self.send({"op": "sampled", "outcome": {"ok": True, "data": samples}})

    def _read(self) -> None:
        try:
            for line in self._socket.makefile("rb"):
                message = decode(line.decode())

                if message.get("op") == "answer":
                    self._nested.pop(message["id"]).set_result(cast(Json, message["answer"]))
                elif message.get("op") == "sample":
                    threading.Thread(target=self._sample, args=[message], daemon=True).start()
                elif message.get("op") == "abort":
                    if abort := self.aborts.get(message["id"]):
                        abort.set()
                else:
                    # Made here, since the abort may come before the main thread takes the call.
                    if "id" in message:
                        self.aborts[message["id"]] = Abort()
                    self._requests.put(message)
        finally:
            self._requests.put(None)

            # The runner may have died without a watchdog, and then nothing else ends a stuck skill.
            threading.Event().wait(TEARDOWN_SECONDS)
            os.killpg(0, signal.SIGKILL)
