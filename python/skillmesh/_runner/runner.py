"""A runner's life: it loads its files, serves until it is told to stop, and drains."""

from __future__ import annotations

import asyncio
import itertools
import uuid
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata

from .._bus.connection import Bus, Unreachable
from .._bus.settings import ConnectionOptions, settings_of
from .._errors import SetupError
from .discovery import serve_discovery
from .hosting import Hosting
from .log import Log
from .privacy import Privacy
from .skill import Skill
from .skill_file import SkillFile

RETRY_SECONDS = 0.25
TRIES_BETWEEN_WARNINGS = 120
# A `setup` that takes longer goes on in the background, and its skill joins when it is done.
SETUP_WAIT_SECONDS = 5


@dataclass(frozen=True)
class Options:
    files: list[str]
    connection: ConnectionOptions
    capacity: int
    staged: bool
    metrics_host: str
    metrics_port: int | None


class Runner:
    def __init__(self, options: Options, log: Log, privacy: Privacy) -> None:
        self._id = uuid.uuid4().hex
        self._options = options
        self._log = log
        self._files = [SkillFile(it, log, privacy, self.stop) for it in options.files]
        self._hosting: Hosting | None = None
        self._stopped: asyncio.Future[SetupError | None] = (
            asyncio.get_running_loop().create_future()
        )

    def stop(self, error: SetupError | None = None) -> None:
        if not self._stopped.done():
            self._stopped.set_result(error)

    async def run(self) -> None:
        """Returns once it has stopped and drained. Raises SetupError if it cannot serve."""
        starting = asyncio.create_task(self._start())
        self._stopped.add_done_callback(lambda _: starting.cancel())

        try:
            await asyncio.wait([starting])
            if not starting.cancelled():
                starting.result()
            if error := await self._stopped:
                raise error
        finally:
            await self._close()

    async def _start(self) -> None:
        # Mistakes in the settings and the files show before any wait for the server.
        servers = ",".join(settings_of(self._options.connection).urls)
        await self._load()
        metrics_url = self._serve_monitoring()

        bus = await self._connect(servers)
        options = self._options
        hosting = self._hosting = Hosting(
            bus, self._log, self._id, options.capacity, options.staged, self._on_rejected
        )

        first_tries = [tried for file in self._files for tried in file.start(hosting)]
        await _wait_for_all(first_tries, SETUP_WAIT_SECONDS)
        await hosting.announce()

        serve_discovery(hosting, _version())
        await bus.flush()
        self._log.info("runner_started", runner_id=self._id, metrics_url=metrics_url)

    async def _load(self) -> None:
        """Of two skills with one name and version, that of the earlier file is hosted."""
        origins: dict[str, str] = {}
        loaded = await asyncio.gather(*(file.load() for file in self._files))

        for file, exported in zip(self._files, loaded):
            file.take(exported, origins)

    def _serve_monitoring(self) -> str | None:
        if self._options.metrics_port is None:
            return None

        from .monitoring import serve_monitoring

        return serve_monitoring(
            self._options.metrics_host,
            self._options.metrics_port,
            [skill for file in self._files for skill in file.skills],
            lambda: self._hosting is not None and self._hosting.is_ready,
        )

    async def _connect(self, servers: str) -> Bus:
        tries = itertools.count()
        while True:
            try:
                bus = await Bus.open(self._options.connection, f"skillmesh runner {self._id}")
                break
            except Unreachable as error:
                if next(tries) % TRIES_BETWEEN_WARNINGS == 0:
                    self._log.warn("waiting_for_nats", server=servers, cause=str(error))
                await asyncio.sleep(RETRY_SECONDS)

        bus.on_error.append(lambda cause: self._log.error("nats_error", cause=cause))
        bus.on_connection_change.append(self._log_connection)
        return bus

    def _log_connection(self, connected: bool) -> None:
        if connected:
            self._log.info("nats_reconnected")
        else:
            self._log.warn("nats_disconnected")

    def _on_rejected(self, skill: Skill, cause: str) -> None:
        # One that has served stays set up, and is offered again with the next full announcement.
        for file in self._files:
            if skill in file.skills and not skill.was_accepted:
                file.give_up(skill, cause)

    async def _close(self) -> None:
        if self._hosting:
            await self._hosting.drain()
        await asyncio.gather(*(file.close() for file in self._files))
        if self._hosting:
            await self._hosting.bus.close()


async def _wait_for_all(events: list[asyncio.Event], seconds: float) -> None:
    async def one_after_another() -> None:
        for event in events:
            await event.wait()

    with suppress(asyncio.TimeoutError):
        await asyncio.wait_for(one_after_another(), seconds)


def _version() -> str:
    try:
        return metadata.version("skillmesh")
    except metadata.PackageNotFoundError:
        # The copy in the npm package is run from its folder, and is not installed.
        return "0.0.0"
