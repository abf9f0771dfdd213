"""The skills that an agent can call now, fetched again only after the mesh has changed."""

from __future__ import annotations

import asyncio
import pickle
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING, Optional

from .._answer import Outcome, success
from .._bus import subjects
from .messages import SkillPage, SkillSummary, User

if TYPE_CHECKING:
    from .._bus.connection import Bus

# The cache also expires, since changes of health are not announced and a notice can be lost.
LONGEST_KEPT_SECONDS = 60
# For all sets of groups together. In a large company, few people have the same set.
MOST_BYTES = 64 * 2**20
# About what an entry takes besides its skills and groups.
ENTRY_BYTES = 1024

Groups = Optional[frozenset[str]]
ListPage = Callable[[Optional[str]], Awaitable[Outcome[SkillPage]]]


@dataclass
class _Entry:
    outcome: asyncio.Task[bytes]
    """Pickled, so that each caller gets a copy of its own to change."""
    expires_at: float
    size: int = 0


class Scopes:
    def __init__(self, bus: Bus) -> None:
        self._entries: OrderedDict[Groups, _Entry] = OrderedDict()
        self._bytes = 0

        # The server gets this before any listing, so no change in between is missed.
        bus.subscribe(subjects.CHANGED, self._drop_all)
        bus.on_connection_change.append(self._drop_all)

    async def of(self, user: User | None, list_page: ListPage) -> Outcome[list[SkillSummary]]:
        # Only their groups decide what users may list, so those with the same share an entry.
        groups = frozenset(user.get("groups") or ()) if user else None
        entry = self._entries.get(groups)

        if not entry or entry.expires_at < monotonic():
            self._drop(groups)
            fetching = asyncio.create_task(self._fetch(groups, list_page))
            entry = self._entries[groups] = _Entry(fetching, monotonic() + LONGEST_KEPT_SECONDS)

        outcome: Outcome[list[SkillSummary]] = pickle.loads(await asyncio.shield(entry.outcome))
        return outcome

    async def _fetch(self, groups: Groups, list_page: ListPage) -> bytes:
        outcome = await _usable_skills(list_page)
        pickled = pickle.dumps(outcome)

        # If a change has dropped the entry meanwhile, it must not come back.
        entry = self._entries.get(groups)
        if entry and entry.outcome is asyncio.current_task():
            entry.size = ENTRY_BYTES + len(pickled) + sum(map(len, groups or ()))
            self._bytes += entry.size
            if not outcome.ok:
                self._drop(groups)
            while self._bytes > MOST_BYTES:
                self._drop(next(iter(self._entries)))
        return pickled

    def _drop(self, groups: Groups) -> None:
        if entry := self._entries.pop(groups, None):
            self._bytes -= entry.size

    def _drop_all(self, _news: object) -> None:
        self._entries.clear()
        self._bytes = 0


async def _usable_skills(list_page: ListPage) -> Outcome[list[SkillSummary]]:
    skills: list[SkillSummary] = []
    cursor = None

    while True:
        page = await list_page(cursor)
        if not page.ok:
            return page

        skills += (it for it in page.data["skills"] if it["state"] == "active" and it["runners"])
        if not (cursor := page.data.get("cursor")):
            return success(skills)
