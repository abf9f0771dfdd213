"""What the clients of one connection share, whichever user each of them is for."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from .._bus import subjects
from .._bus.requests import Requests
from .._errors import SetupError, failure
from .invoker import Invoker
from .router_clocks import RouterClocks
from .scope import Scopes

if TYPE_CHECKING:
    from .._bus.connection import Bus
    from .._bus.settings import ConnectionOptions

log = logging.getLogger("skillmesh")


def refuse_unknown(options: Mapping[str, object], known: Mapping[str, object]) -> None:
    """A misspelt `idempotency_key`, were it ignored, could run a call twice."""
    if not options.keys() <= known.keys():
        unknown = ", ".join(name for name in options if name not in known)
        hint = " For a user, call on_behalf_of(user)." if "on_behalf_of" in options else ""
        raise TypeError(f"There is no option {unknown}. There are {', '.join(known)}.{hint}")


class Session:
    def __init__(self, bus: Bus, agent: str | None) -> None:
        self.bus = bus
        self.agent = agent
        self.clocks = RouterClocks()
        self.invoker = Invoker(bus, agent, self.clocks)
        self.requests = Requests(bus)
        self.is_closed = False

        bus.on_error.append(lambda cause: log.warning("NATS reports an error: %s.", cause))
        bus.on_connection_change.append(_log_connection)

    @classmethod
    async def open(cls, agent: str | None, options: ConnectionOptions) -> Session:
        from .._bus.connection import Bus
        from .._bus.settings import ConnectionOptions

        refuse_unknown(options, ConnectionOptions.__annotations__)
        if agent is not None and not (isinstance(agent, str) and subjects.TOKEN.match(agent)):
            raise SetupError(f"An agent's name is 1 to 64 letters, digits, _ or -, not {agent!r}.")
        return cls(await Bus.open(options, f"skillmesh agent {agent or ''}".strip()), agent)

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.bus)

    def is_on_own_loop(self) -> bool:
        try:
            return asyncio.get_running_loop() is self.bus.loop
        except RuntimeError:
            return False

    def check_loop(self) -> None:
        """On any other loop, nothing would read the answer, and the wait would never end."""
        if not self.is_on_own_loop():
            raise SetupError(
                "This client belongs to the event loop on which it connected. Connect on this "
                "loop, or use connect_sync, whose client works from any thread and loop."
            )

    async def close(self) -> None:
        self.is_closed = True
        try:
            await self.invoker.close()
        finally:
            await self.bus.close()
            message = "The client was closed before a router answered."
            self.requests.abandon(failure("SKILL_UNAVAILABLE", message))


def _log_connection(connected: bool) -> None:
    if connected:
        log.info("The connection to NATS is back.")
    else:
        log.warning("The connection to NATS was lost. Reconnecting.")
