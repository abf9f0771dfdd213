"""What the clients of one connection share, whichever user each of them is for."""

from __future__ import annotations

import asyncio
import logging
import os
import weakref
from functools import cached_property
from typing import TYPE_CHECKING

from .._bus.requests import Requests
from .._errors import failure
from . import background
from .invoker import Invoker
from .router_clocks import RouterClocks
from .scope import Scopes

if TYPE_CHECKING:
    from .._bus.connection import Bus

log = logging.getLogger("skillmesh")


class Session:
    """It lives on the background loop, and so do its parts."""

    def __init__(self, bus: Bus, agent: str | None) -> None:
        self.bus = bus
        self.clocks = RouterClocks()
        self.invoker = Invoker(bus, agent, self.clocks)
        self.requests = Requests(bus)

        bus.on_error.append(lambda cause: log.warning("NATS reports an error: %s.", cause))
        bus.on_connection_change.append(_log_connection)

    @property
    def is_closed(self) -> bool:
        return self.invoker.is_closed

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.bus)

    async def close(self) -> None:
        try:
            await self.invoker.close()
        finally:
            await self.bus.close()
            message = "The client was closed before a router answered."
            self.requests.abandon(failure("SKILL_UNAVAILABLE", message))


class Sessions:
    """Gives each process a session of its own, since a forked child cannot share a socket."""

    def __init__(self, bus: Bus, agent: str | None) -> None:
        self.agent = agent
        self._first = Session(bus, agent)
        self._by_pid = {os.getpid(): self._first}
        weakref.finalize(self, _close_forgotten, self._by_pid).atexit = False

    def current(self) -> Session:
        """The first time after a fork, it blocks while it connects."""
        pid = os.getpid()
        if pid not in self._by_pid:
            background.run_blocking(self._open(pid))
        return self._by_pid[pid]

    async def _open(self, pid: int) -> None:
        session = Session(await self._first.bus.another(), self.agent)
        # Another thread may have been faster.
        if self._by_pid.setdefault(pid, session) is not session or self._first.is_closed:
            await session.close()


def _close_forgotten(sessions: dict[int, Session]) -> None:
    session = sessions.get(os.getpid())
    if session and not session.is_closed:
        asyncio.run_coroutine_threadsafe(session.close(), session.bus.loop)


def _log_connection(connected: bool) -> None:
    if connected:
        log.info("The connection to NATS is back.")
    else:
        log.warning("The connection to NATS was lost. Reconnecting.")
