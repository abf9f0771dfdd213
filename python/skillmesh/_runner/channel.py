"""A runner's presence on the subjects of one owner: announcements, heartbeats and requests."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from .._answer import as_outcome
from .._bus import subjects
from .._json import NOT_JSON, decode, encode
from .announcer import Announcer
from .clock import clock_ms
from .discovery import Totals
from .large_results import LargeResults
from .messages import Request, is_request, malformed
from .replies import Replies
from .tasks import spawn

if TYPE_CHECKING:
    from .._bus.link import Message
    from .hosting import Hosting

HEARTBEAT_SECONDS = 1
# A busy router hears "draining" late, so calls are served until none has come for this long.
QUIET_SECONDS = 0.25
MOST_QUIET_WAITS = 20
LOOK_EVERY_SECONDS = 0.02


class Channel:
    def __init__(self, hosting: Hosting, owner: str) -> None:
        self.owner = owner
        self.bus = hosting.bus
        self.requests = hosting.requests
        self.subject = subjects.run(owner, hosting.runner_id)
        self.announcer = Announcer(hosting, owner)
        self.large_results = LargeResults(self.bus, subjects.new_inbox(self.subject))
        self.totals = Totals()
        self.unanswered = 0
        """How many messages still lack a result."""

        self._hosting = hosting
        self._results = f"skill.result.{owner}."
        self._inbox = subjects.new_inbox(self.subject)
        self._state = "ready"
        self._takes_calls = True
        self._seq = 0
        self._received = 0

        self._unsubscribe = self.bus.subscribe(self.subject, self._receive)
        self.bus.subscribe(self._inbox, self._hear_from_router)
        self.bus.on_connection_change.append(lambda _: self._send_heartbeat())
        self._beating = spawn(self._beat())

    async def announce(self) -> None:
        await asyncio.wait([self.announcer.send_changes()])

        # The clock in a heartbeat lets the first calls start without a permit.
        if self.announcer.accepted:
            self._send_heartbeat()

    async def drain(self) -> None:
        self._state = "draining"
        self.announcer.stop()
        self._send_heartbeat()
        await self.bus.flush()

        for _ in range(MOST_QUIET_WAITS if self.bus.connected else 0):
            before = self._received
            await asyncio.sleep(QUIET_SECONDS)
            if self._received == before:
                break

        # It goes on listening, so that a job that is still running can be cancelled or asked after.
        self._takes_calls = False
        while self.unanswered:
            await asyncio.sleep(LOOK_EVERY_SECONDS)

        self._beating.cancel()
        self._state = "left"
        self._send_heartbeat()

        # What was sent before the routers heard that is refused, so that they send it elsewhere.
        await self.bus.flush()
        self._unsubscribe()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            self._send_heartbeat()
            self.announcer.send_changes()

    def _send_heartbeat(self) -> None:
        # One that cannot be sent counts too: the gap tells routers that results may have been lost.
        self._seq += 1
        heartbeat = {
            "runner_id": self._hosting.runner_id,
            "state": self._state,
            "seq": self._seq,
            "clock_ms": int(clock_ms()),
            "in_flight": self._hosting.calls.in_flight,
            "skills": len(self.announcer.accepted),
        }
        self.bus.publish(subjects.heartbeat(self.owner), encode(heartbeat).encode(), self._inbox)

    def _hear_from_router(self, message: Message) -> None:
        if message.no_responders:
            return

        answer = as_outcome(decode(message.data.decode()))
        if not answer.ok and answer.error.code == "RUNNER_UNKNOWN":
            self.announcer.announce_all_again()

    def _receive(self, message: Message) -> None:
        # NATS does not check reply subjects, so a sender could aim a result anywhere.
        if message.reply and not message.reply.startswith(self._results):
            return self._hosting.log.warn("reply_subject_refused", subject=message.subject)

        body: object = None
        with suppress(*NOT_JSON):
            body = decode(message.data.decode())

        requests = body if isinstance(body, list) and body else [body]
        replies = Replies(self, message.reply, len(requests), is_batch=requests is body)
        hosted = self.announcer.hosted if self._takes_calls else {}
        self.unanswered += 1
        self._received += 1

        for it in requests:
            if is_request(it):
                request = cast(Request, it)
                skill = hosted.get(f"{request['skill']}@{request['version']}")
                self._hosting.calls.answer(request, skill, replies)
            else:
                replies.send(it.get("id") if isinstance(it, dict) else None, malformed())
