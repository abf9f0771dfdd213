"""One version of one skill, as the runner knows it: by its manifest, and never by its code."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, TypeVar, cast

from .._bus.subjects import TOKEN
from .._errors import SetupError, failure
from .._json import Json
from .bound_values import private_fields
from .config import Config
from .masking import Secrets
from .messages import turned_away
from .meter import is_amount

if TYPE_CHECKING:
    from .call import Call
    from .log import Log
    from .privacy import Privacy
    from .quarantine import Quarantine
    from .worker import Worker

DEFAULT_VERSION = "0.1.0"
DEFAULT_OWNER = "default"
DEFAULT_TIMEOUT_MS = 10_000
LONGEST_PROFILE_MS = 30_000

NO_ISOLATION = 'this runner has one process for each file; host the file with "skillmesh runner"'
METRIC_REMEDY = "Declare it under the manifest's metrics, and count by a number of 0 or more."

Value = TypeVar("Value")


class Skill:
    def __init__(self, label: str, manifest: Json, log: Log, privacy: Privacy) -> None:
        """Raises SetupError for a fault in the fields that it reads. Routers judge the rest."""
        if manifest.get("isolation"):
            raise SetupError(f"isolation: {NO_ISOLATION}")

        self.label = label
        self._written = _with_sorted_enums(manifest)
        self.name = _field(manifest, "name", "", "a string")
        self.version = _field(manifest, "version", DEFAULT_VERSION, "a string")
        self.owner = _field(manifest, "owner", DEFAULT_OWNER, "a string")
        self.timeout_ms = _field(manifest, "timeout_ms", DEFAULT_TIMEOUT_MS, "an integer")
        self.metrics: Json = _field(manifest, "metrics", {}, "an object")
        if not TOKEN.match(self.owner):
            raise SetupError("owner: expected 1 to 64 letters, digits, _ or -")

        self.key = f"{self.name}@{self.version}"
        self.manifest = {**manifest, "version": self.version, "owner": self.owner}
        self.private_fields = private_fields(manifest)
        self.counts = dict.fromkeys(self.metrics, 0.0)
        self.was_accepted = False

        self.config = Config(_field(manifest, "config", {}, "an object"))
        self.secrets = Secrets(self.config.secrets)
        self.log = log.child(privacy.mask, skill_name=self.name, version=self.version)

        self._worker: Worker | None = None
        self._quarantine: Quarantine | None = None
        # The calls that have come while its process is being started again.
        self._waiting: dict[str, Call] = {}
        self._has_warned_of_metric = False

    @property
    def _usable_worker(self) -> Worker | None:
        return self._worker if self._worker and self._worker.is_usable else None

    def was_written_as(self, manifest: object) -> bool:
        return _with_sorted_enums(manifest) == self._written

    def serve_on(self, worker: Worker, quarantine: Quarantine) -> None:
        self._worker, self._quarantine = worker, quarantine
        for call in self._take_waiting():
            self.run(call)

    def refuse_waiting(self) -> None:
        for call in self._take_waiting():
            call.abort(
                turned_away(f"{self.name} cannot be started. Its runner's log has the cause.")
            )

    def run(self, call: Call) -> None:
        # The shared process is set up first, or a spare could take a port or a lock that it needs.
        if not (self._usable_worker and self._quarantine and self._quarantine.takes(call)):
            self.run_shared(call)

    def run_shared(self, call: Call) -> None:
        if call.has_ended:
            return

        if worker := self._usable_worker:
            worker.run(call)
        else:
            self._waiting[call.id] = call

    def forget(self, call: Call) -> None:
        self._waiting.pop(call.id, None)

    async def profile(self, sampling: object) -> Json:
        duration_ms = sampling.get("duration_ms") if isinstance(sampling, dict) else None

        if not isinstance(duration_ms, int) or not 1 <= duration_ms <= LONGEST_PROFILE_MS:
            return failure("REQUEST_INVALID", f"duration_ms: expected 1 to {LONGEST_PROFILE_MS}")
        if not (worker := self._usable_worker):
            return failure("SKILL_UNAVAILABLE", f"The process of {self.name} is starting again.")
        return await worker.profile(duration_ms)

    def count(self, name: object, by: object) -> None:
        """Only declared counters exist, so no input can add a series."""
        if isinstance(name, str) and name in self.counts and is_amount(by, sys.float_info.max):
            self.counts[name] += cast(float, by)
        elif not self._has_warned_of_metric:
            self._has_warned_of_metric = True
            self.log.warn("metric_ignored", metric=name, remedy=METRIC_REMEDY)

    def _take_waiting(self) -> list[Call]:
        waiting, self._waiting = self._waiting, {}
        return list(waiting.values())


def _with_sorted_enums(value: object) -> object:
    """Choices that come from a set have another order in each process."""
    if isinstance(value, list):
        return list(map(_with_sorted_enums, value))
    if not isinstance(value, dict):
        return value
    return {
        key: sorted(it, key=repr) if key == "enum" and type(it) is list else _with_sorted_enums(it)
        for key, it in value.items()
    }


def _field(manifest: Json, name: str, default: Value, expected: str) -> Value:
    value = manifest.get(name, default)
    if not isinstance(value, type(default)):
        raise SetupError(f"{name}: expected {expected}")
    return value
