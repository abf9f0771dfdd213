"""A connection that comes back by itself, for as long as that takes."""

from __future__ import annotations

import asyncio
import itertools
import logging
import random
import re
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from nats.errors import Error as NatsError
from nats.errors import SecureConnWantedError
from nats.protocol.command import pub_cmd, sub_cmd, unsub_cmd

from .._errors import SetupError
from .link import Address, Link, Message
from .patience import wait_for_any
from .settings import ConnectionOptions, Settings, settings_of

RETRY_SECONDS = 0.25
FLUSH_SECONDS = 2

DENIAL = re.compile(r'permissions violation for publish to "([^"]+)"')

log = logging.getLogger("skillmesh")


class Unreachable(SetupError):
    """No server answers, and one may yet."""


class _Subscription(NamedTuple):
    subject: str
    queue: str
    receive: Callable[[Message], None]


class Bus:
    """Nothing is kept for later: while `connected` is false, `publish` refuses."""

    def __init__(self, settings: Settings, name: str) -> None:
        self.loop = asyncio.get_running_loop()
        self.max_payload = 0
        self.checks_identity = False
        """Whether the server asks for credentials, so that a name in a subject can be trusted."""

        self.on_connection_change: list[Callable[[bool], None]] = []
        self.on_denied: list[Callable[[str], None]] = []
        """Each is told the subject, in lower case, on which the server has refused a message."""
        self.on_error: list[Callable[[str], None]] = []
        """Each is told the cause, once for a run of the same. It holds no credentials."""

        self._settings = settings
        self._name = name
        self._link: Link | None = None
        self._subscriptions: dict[int, _Subscription] = {}
        self._ids = itertools.count(1)
        self._last_error = ""
        self._keeper: asyncio.Task[None] | None = None

    @classmethod
    async def open(cls, options: ConnectionOptions, name: str) -> Bus:
        """Raises `Unreachable` if waiting may help, and otherwise `SetupError`."""
        bus = cls(settings_of(options), name)
        await bus._dial()
        bus._keeper = asyncio.create_task(bus._keep())
        return bus

    async def another(self) -> Bus:
        """One with the same settings, on the running loop. It may not be connected yet."""
        bus = Bus(self._settings, self._name)
        bus.max_payload = self.max_payload
        with suppress(SetupError):
            await bus._dial()
        bus._keeper = asyncio.create_task(bus._keep())
        return bus

    @property
    def connected(self) -> bool:
        return self._link is not None and not self._link.lost.done()

    def publish(self, subject: str, data: bytes, reply: str = "") -> bool:
        """Writes to the socket at once. False if the message was certainly not sent."""
        return len(data) <= self.max_payload and self._write(pub_cmd(subject, reply, data))

    def subscribe(
        self, subject: str, receive: Callable[[Message], None], queue: str = ""
    ) -> Callable[[], None]:
        """`receive` gets each message as it is read. Returns a function that unsubscribes."""
        sid = next(self._ids)
        self._subscriptions[sid] = _Subscription(subject, queue, receive)
        self._write(sub_cmd(subject, queue, sid))

        def unsubscribe() -> None:
            if self._subscriptions.pop(sid, None):
                self._write(unsub_cmd(sid, 0))

        return unsubscribe

    async def flush(self) -> None:
        """Returns once the server has all that was sent so far, or cannot be reached."""
        if self._link and self.connected:
            lost = self._link.lost
            await wait_for_any(await self._link.ping(), lost, seconds=FLUSH_SECONDS)

    async def close(self) -> None:
        try:
            await self.flush()
        finally:
            # While it dials, nats-py or `wait_for` may swallow a cancellation.
            while self._keeper and self._keeper.cancel():
                await asyncio.wait([self._keeper], timeout=RETRY_SECONDS)
            if self._link:
                await self._link.close()

    def _write(self, command: bytes) -> bool:
        return self._link is not None and self._link.write(command)

    def _deliver(self, sid: int, message: Message) -> None:
        try:
            if subscription := self._subscriptions.get(sid):
                subscription.receive(message)
        except Exception:
            # Otherwise nats-py would stop reading, and stay connected.
            log.exception("A message on %s could not be handled.", message.subject)

    def _report(self, error: Exception) -> None:
        cause = _cause_of(error)
        if cause != self._last_error:
            self._last_error = cause
            for listener in self.on_error:
                listener(cause)

        if denial := DENIAL.search(cause):
            for listener in self.on_denied:
                listener(denial[1])

    async def _dial(self) -> None:
        """Tries each server once."""
        # Behind a proxy, the addresses that servers tell of each other lead nowhere.
        peers = self._link.peers if self._link and not self._settings.is_websocket else []
        addresses = [*map(Address, self._settings.urls), *peers]
        errors: list[SetupError] = []

        for address in random.sample(addresses, len(addresses)):
            link = Link(self._deliver, self._report)
            try:
                await link.open(address, self._settings, self._name)
            except Exception as error:
                errors.append(_explained(error, address.url))
                continue

            self._link = link
            self.max_payload, self.checks_identity = link.max_payload, link.checks_identity
            for sid, (subject, queue, _) in self._subscriptions.items():
                link.write(sub_cmd(subject, queue, sid))
            return

        # A server that refuses tells more than one that is down.
        raise min(errors, key=lambda error: isinstance(error, Unreachable))

    async def _keep(self) -> None:
        try:
            while True:
                if self._link:
                    await self._outlive(self._link)
                await self._redial()
                self._announce(connected=True)
        except asyncio.CancelledError:
            # `asyncio.run` ends by cancelling this task, and so closes a bus that was left open.
            if self._link:
                await self._link.close()
            raise

    async def _outlive(self, link: Link) -> None:
        opened_at = self.loop.time()
        await asyncio.wait([link.lost])
        if link.last_error:
            self._report(link.last_error)
        self._announce(connected=False)

        # A server that hangs up on each new connection must not be dialled without a pause.
        await asyncio.sleep(opened_at + RETRY_SECONDS - self.loop.time())

    async def _redial(self) -> None:
        self._last_error = ""
        while True:
            # Even a refusal is waited out: a server that is being set up may refuse a good key.
            try:
                return await self._dial()
            except Unreachable:
                pass
            except SetupError as error:
                self._report(error)
            await asyncio.sleep(RETRY_SECONDS)

    def _announce(self, *, connected: bool) -> None:
        for listener in self.on_connection_change:
            listener(connected)


def _cause_of(error: Exception) -> str:
    return str(error).removeprefix("nats: ").strip("'.") or type(error).__name__


def _explained(error: Exception, url: str) -> SetupError:
    cause = f"Cannot connect to NATS at {url}: {_cause_of(error)}."

    if isinstance(error, ImportError):
        return SetupError(f"A WebSocket URL such as {url} needs the package aiohttp. Install it.")
    if isinstance(error, NatsError) and re.search("authoriz|authentic", cause, re.IGNORECASE):
        return SetupError(f"{cause} Give credentials that it knows, such as an nkey file.")
    if isinstance(error, (ssl.SSLError, SecureConnWantedError, ValueError)):
        return SetupError(cause)
    return Unreachable(f'{cause} Start a mesh with "skillmesh dev", or name its server.')
