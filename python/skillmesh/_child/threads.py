"""The threads in which one skill's sync functions run."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress

MAX_THREADS = 32
IDLE_SECONDS = 60


class ThreadPool:
    """Unlike ThreadPoolExecutor, it forgets a withdrawn job at once, and never delays an exit."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._jobs: OrderedDict[object, Callable[[], object]] = OrderedDict()
        self._threads = 0
        self._free = 0

    def submit(self, name: object, job: Callable[[], object]) -> None:
        with self._changed:
            self._jobs[name] = job
            if len(self._jobs) == 1:
                self._wake_one()

    def withdraw(self, name: object) -> bool:
        """False if a thread has taken the job already."""
        with self._changed:
            return self._jobs.pop(name, None) is not None

    def _wake_one(self) -> None:
        """Each thread that takes a job wakes the next, so a burst of quick jobs needs only few."""
        if self._free:
            self._changed.notify()
        elif self._threads < MAX_THREADS:
            # If the system gives no more threads, the job waits for one that the pool has.
            with suppress(RuntimeError):
                threading.Thread(target=self._work, daemon=True).start()
                self._threads += 1
                self._free += 1

    def _work(self) -> None:
        while job := self._next_job():
            job()
            del job  # Or an idle thread would hold on to the call's input.
            with self._changed:
                self._free += 1

    def _next_job(self) -> Callable[[], object] | None:
        with self._changed:
            has_job = self._changed.wait_for(self._jobs.__len__, IDLE_SECONDS)
            self._free -= 1
            if not has_job:
                self._threads -= 1
                return None

            _, job = self._jobs.popitem(last=False)
            if self._jobs:
                self._wake_one()
            return job
