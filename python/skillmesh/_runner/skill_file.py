"""A file of skills. It keeps a process running for them, and each of them set up in it."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

from .._answer import as_outcome
from .._errors import SetupError
from .._json import Json
from .config import Config
from .quarantine import Quarantine
from .skill import Skill
from .tasks import spawn
from .worker import OnDeath, StartFailed, Worker, manifests_by_label

if TYPE_CHECKING:
    from .hosting import Hosting
    from .log import Log
    from .privacy import Privacy

SLOW_START_SECONDS = 5
FIRST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 60
# A process that keeps dying is started no more often than this.
RESTART_EVERY_SECONDS = 1
# Processes that take no new calls, and are finishing theirs.
MOST_RETIRED = 3
# Each one costs the calls of the file's other skills.
MOST_DEATHS_IN_SETUP = 3


def _pauses() -> Iterator[int]:
    pause = FIRST_PAUSE_SECONDS
    while True:
        yield pause
        pause = min(pause * 2, LONGEST_PAUSE_SECONDS)


class SkillFile:
    def __init__(
        self, path: str, log: Log, privacy: Privacy, on_failed: Callable[[SetupError], None]
    ) -> None:
        """`on_failed` is called when the last of its skills has been given up."""
        self.path = path
        self.skills: list[Skill] = []
        self._resolved = Path(path).absolute()
        self._plain_log = log
        self._log = log.child(privacy.mask, file=path)
        self._privacy = privacy
        self._on_failed = on_failed
        self._loop = asyncio.get_running_loop()

        self._faults: list[str] = []
        self._workers: set[Worker] = set()
        self._quarantine = Quarantine(self._start_worker)
        self._replaced = asyncio.Condition()
        self._one_at_a_time = asyncio.Lock()
        self._keepers: dict[Skill | None, asyncio.Task[None]] = {}

    async def load(self) -> list[Json]:
        """What it exports. Raises SetupError if it cannot be loaded."""
        self._digest = self._read_digest()

        # It may print a secret as it is imported, and only its manifests say what is one.
        with self._log.held_back():
            try:
                exported = await self._open()
            except StartFailed as error:
                raise SetupError(f"{self.path} cannot be loaded.\n{error.stack}") from None

            for manifest in manifests_by_label(exported).values():
                if isinstance(manifest, dict):
                    self._privacy.secrets.add(Config(manifest.get("config")).secrets)
        return exported

    def take(self, exported: list[Json], origins: dict[str, str]) -> None:
        """Keeps the skills that can be hosted, and raises SetupError if there is none.

        `origins` says where each name and version was first seen, in any file.
        """
        for it in exported:
            origin = f"{self.path}#{it['label']}"
            try:
                skill = Skill(str(it["label"]), _manifest_in(it), self._plain_log, self._privacy)
                if origins.setdefault(skill.key, origin) != origin:
                    raise SetupError(f"{skill.key} is already in {origins[skill.key]}")
            except SetupError as error:
                self._faults.append(f"{it['label']}: {error}")
                cause = f"{origin}: {error}"
                self._log.error("skill_rejected", error_code="MANIFEST_INVALID", cause=cause)
                continue

            if fault := skill.config.fault:
                self._faults.append(f"{skill.label}: {fault}")
                skill.log.error("skill_start_failed", cause=fault)
            else:
                self.skills.append(skill)

        if not self.skills:
            raise self._nothing_left()

    def start(self, hosting: Hosting) -> list[asyncio.Event]:
        """Each event is set when a skill's first setup has ended, well or not."""
        self._hosting = hosting
        first_tries = [asyncio.Event() for _ in self.skills]

        self._keepers[None] = spawn(self._keep_process())
        for skill, tried in zip(self.skills, first_tries):
            self._keepers[skill] = spawn(self._keep_skill(skill, tried))
        return first_tries

    def give_up(self, skill: Skill, cause: str) -> None:
        self.skills.remove(skill)
        self._faults.append(f"{skill.label}: {cause}")
        self._keepers.pop(skill).cancel()
        self._hosting.withdraw(skill)
        self._worker.tear_down(skill)

        if not self.skills:
            self._on_failed(self._nothing_left())

    async def close(self) -> None:
        for keeper in self._keepers.values():
            keeper.cancel()
        for worker in self._workers:
            worker.close()
        await asyncio.gather(*(it.ended for it in self._workers))

    def _nothing_left(self) -> SetupError:
        if not self._faults:
            return SetupError(f"{self.path} has no skill. Put @skill on a function in it.")
        return SetupError("\n  ".join([f"No skill of {self.path} can be hosted.", *self._faults]))

    def _read_digest(self) -> bytes:
        with suppress(OSError):
            return hashlib.sha256(self._resolved.read_bytes()).digest()
        return b""

    def _start_worker(self, on_death: OnDeath) -> Worker:
        def may_retire() -> bool:
            retired = [it for it in self._workers if it.spent.is_set()]
            return len(retired) < MOST_RETIRED

        worker = Worker(str(self._resolved), self._log, self._privacy.bound, may_retire, on_death)
        self._workers.add(worker)
        worker.ended.add_done_callback(lambda _: self._workers.discard(worker))
        return worker

    async def _open(self) -> list[Json]:
        self._opened_at = self._loop.time()
        worker = self._start_worker(self._quarantine.suspect)

        try:
            exported = await worker.read()
        except StartFailed:
            worker.close()
            raise

        self._worker = worker
        return exported

    async def _keep_process(self) -> None:
        while True:
            await self._worker.spent.wait()
            await asyncio.sleep(self._opened_at + RESTART_EVERY_SECONDS - self._loop.time())

            self._note_changes(await self._reopen())
            async with self._replaced:
                self._replaced.notify_all()

    async def _reopen(self) -> list[Json]:
        pauses = _pauses()
        while True:
            try:
                return await self._open()
            except StartFailed as error:
                for skill in self.skills:
                    self._hosting.withdraw(skill)
                await _log_and_pause(self._log, error, next(pauses))

    def _note_changes(self, exported: list[Json]) -> None:
        """Routers go by the manifest that was announced, so code with another one must not run."""
        if (digest := self._read_digest()) != self._digest:
            self._digest = digest
            self._log.warn("skill_file_changed", remedy="Restart the runner after an edit.")

        manifests = manifests_by_label(exported)
        for skill in list(self.skills):
            if not skill.was_written_as(manifests.get(skill.label)):
                cause = "its manifest has changed since the runner started"
                skill.log.error("skill_withdrawn", cause=cause, remedy="Restart the runner.")
                self.give_up(skill, cause)

    async def _set_up(self, skill: Skill) -> Worker:
        async with self._replaced:
            await self._replaced.wait_for(lambda: self._worker.is_usable)

        worker = self._worker
        slow = self._loop.call_later(SLOW_START_SECONDS, skill.log.warn, "skill_still_starting")
        try:
            await worker.set_up(skill)
        finally:
            slow.cancel()
        return worker

    async def _keep_skill(self, skill: Skill, tried: asyncio.Event) -> None:
        pauses, deaths = _pauses(), 0

        while True:
            try:
                # A setup that may have brought the process down runs alone, to tell which one did.
                async with self._one_at_a_time if deaths else asyncio.Lock():
                    worker = await self._set_up(skill)
            except StartFailed as error:
                tried.set()
                deaths = deaths + 1 if error.ended_process else 0
                if deaths == MOST_DEATHS_IN_SETUP:
                    cause = f"its setup ends the process. {error}"
                    skill.log.error("skill_withdrawn", cause=cause)
                    return self.give_up(skill, cause)

                self._hosting.withdraw(skill)
                await _log_and_pause(skill.log, error, next(pauses))
            else:
                tried.set()
                pauses, deaths = _pauses(), 0
                skill.serve_on(worker, self._quarantine)
                self._hosting.offer(skill)
                await worker.spent.wait()


def _manifest_in(exported: Json) -> Json:
    read = as_outcome(cast(Json, exported["manifest"]))
    if not read.ok:
        raise SetupError(read.error.message)
    return cast(Json, read.data)


async def _log_and_pause(log: Log, error: StartFailed, seconds: int) -> None:
    err = {"message": str(error), "stack": error.stack}
    log.error("skill_start_failed", err=err, retry_in_ms=seconds * 1000)
    await asyncio.sleep(seconds)
