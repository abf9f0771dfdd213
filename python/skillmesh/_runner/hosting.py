"""The skills that a runner offers to the mesh."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from .._bus.requests import Requests
from .._json import Json
from .calls import Calls
from .channel import Channel

if TYPE_CHECKING:
    from .._bus.connection import Bus
    from .log import Log
    from .skill import Skill

FEATURES = ["batch", "dry_run", "compensate", "cancel", "status", "profile", "start_by"]


class Hosting:
    def __init__(
        self,
        bus: Bus,
        log: Log,
        runner_id: str,
        capacity: int,
        staged: bool,
        on_rejected: Callable[[Skill, str], None],
    ) -> None:
        """`on_rejected` is told of a skill that the routers have refused for good, and why."""
        self.bus = bus
        self.log = log
        self.runner_id = runner_id
        self.on_rejected = on_rejected
        self.about: Json = {"capacity": capacity, "features": FEATURES, "staged": staged}
        self.calls = Calls(capacity)
        self.requests = Requests(bus)
        self.channels: dict[str, Channel] = {}
        self._is_draining = False

    @property
    def is_ready(self) -> bool:
        """It may be read from another thread."""
        channels = list(self.channels.values())
        has_skill = any(it.announcer.accepted for it in channels)
        return has_skill and self.bus.connected and not self._is_draining

    def offer(self, skill: Skill) -> None:
        """Routers learn of it with the next `announce` or heartbeat."""
        if self._is_draining:
            return

        if skill.owner not in self.channels:
            self.channels[skill.owner] = Channel(self, skill.owner)
        self.channels[skill.owner].announcer.add(skill)

    def withdraw(self, skill: Skill) -> None:
        skill.refuse_waiting()
        if channel := self.channels.get(skill.owner):
            channel.announcer.withdraw(skill)

    async def announce(self) -> None:
        await asyncio.gather(*(it.announce() for it in self.channels.values()))

    async def drain(self) -> None:
        self._is_draining = True
        await asyncio.gather(*(it.drain() for it in self.channels.values()))
