"""Where a skill's code runs: on the main thread, in the skill's own threads, or on the event loop.

A call's steps are written once, as a coroutine that awaits its executor. The first two executors
block where the third suspends, so with them the coroutine runs to its end with no event loop.
"""

from __future__ import annotations

import asyncio
import inspect
import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextvars import Context, copy_context
from queue import SimpleQueue
from typing import TypeVar

from .call import origin
from .channel import Channel
from .loop import run_until, until_aborted
from .threads import ThreadPool

Value = TypeVar("Value")
Job = Callable[[], Coroutine[object, None, None]]
Step = Callable[[], object]


def _run_blocking(job: Job) -> None:
    try:
        job().send(None)
    except StopIteration:
        return
    raise AssertionError("A job has suspended outside the event loop.")


def _outcome_of(work: Callable[[], Awaitable[object]]) -> tuple[Job, Future[object]]:
    """A job for another executor, and what it will have returned or raised."""
    outcome: Future[object] = Future()
    outcome.set_running_or_notify_cancel()

    async def job() -> None:
        try:
            outcome.set_result(await work())
        except BaseException as error:
            outcome.set_exception(error)

    return job, outcome


class Executor(ABC):
    @abstractmethod
    def submit(self, job: Job) -> None:
        """Any thread may submit. The job gets that thread's context variables."""

    def withdraw(self, job: Job) -> bool:
        """Forgets a job that has not been taken up, if it can."""
        return False

    @abstractmethod
    async def call_here(self, step: Step) -> object:
        """Calls a skill's function in this thread, and awaits what it returns if need be."""

    async def call(self, step: Step, is_async: bool) -> object:
        """The same, for a function that must not block other calls."""
        return await self.call_here(step)

    async def wait(self, future: Future[Value]) -> Value:
        return future.result()

    def deliver(self, channel: Channel) -> None:
        """Sends the result that a job has queued."""
        channel.flush()


class MainThread(Executor):
    """For a process with one call at a time. The loop runs only while something is awaited.

    All jobs share the thread's context variables, so what `setup` sets in them stays set.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()

    def submit(self, job: Job) -> None:
        self._jobs.put(job)

    async def call_here(self, step: Step) -> object:
        result = step()
        if not inspect.isawaitable(result):
            return result
        return run_until(self._loop, self._loop.create_task(until_aborted(result)))

    def serve(self) -> None:
        while job := self._jobs.get():
            _run_blocking(job)

    def stop(self) -> None:
        self._jobs.put(None)

    def executor_for(self, key: str | None, is_async: bool, depth: int) -> Executor:
        return self


class SharedLoop:
    """For a file of skills: the event loop runs on the main thread, and sync code in others."""

    is_serving = False

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._stopped = loop.create_future()
        self._arrived: deque[tuple[Job, Context]] = deque()
        self._is_woken = False
        self._is_flushing = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._running = 0
        self._served_at = 0.0

        # Each depth of nesting has threads of its own, so callers cannot starve what they call.
        self._executors: defaultdict[tuple[str | None, int], OnLoop] = defaultdict(
            lambda: OnLoop(self, InThreads(self))
        )

    def executor_for(self, key: str | None, is_async: bool, depth: int) -> Executor:
        on_loop = self._executors[key, depth]
        return on_loop if is_async else on_loop.threads

    def serve(self) -> None:
        SharedLoop.is_serving = True
        run_until(self._loop, self._stopped)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopped.set_result, None)

    def submit(self, job: Job) -> None:
        self._arrived.append((job, copy_context()))
        if not self._is_woken:
            self._served_at = time.monotonic()
            self._is_woken = True
            self._loop.call_soon_threadsafe(self._start_arrived)

    def flush_soon(self, channel: Channel) -> None:
        """The results of one turn of the loop leave in one write."""
        if not self._is_flushing:
            self._is_flushing = True
            self._loop.call_soon(self._flush, channel)

    def seconds_held_by_no_job(self) -> float:
        """How long jobs have waited for a loop that other code blocks, such as a forgotten task."""
        return time.monotonic() - self._served_at if self._is_woken and not self._running else 0

    def _flush(self, channel: Channel) -> None:
        self._is_flushing = False
        channel.flush()

    def _start_arrived(self) -> None:
        self._is_woken = False

        for _ in range(len(self._arrived)):
            job, context = self._arrived.popleft()
            task = context.run(self._loop.create_task, self._run(job))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _run(self, job: Job) -> None:
        self._running += 1
        try:
            await job()
        finally:
            self._served_at = time.monotonic()
            self._running -= 1


def is_on_shared_loop() -> bool:
    return SharedLoop.is_serving and threading.current_thread() is threading.main_thread()


class InThreads(Executor):
    def __init__(self, loop: SharedLoop) -> None:
        self._loop = loop
        self._pool = ThreadPool()

    def submit(self, job: Job) -> None:
        context = copy_context()
        self._pool.submit(job, lambda: context.run(_run_blocking, job))

    def withdraw(self, job: Job) -> bool:
        return self._pool.withdraw(job)

    async def call_here(self, step: Step) -> object:
        result = step()
        if not inspect.isawaitable(result):
            return result

        job, outcome = _outcome_of(lambda: until_aborted(result))
        self._loop.submit(job)
        return outcome.result()


class OnLoop(Executor):
    def __init__(self, loop: SharedLoop, threads: InThreads) -> None:
        self.threads = threads
        self._loop = loop

    def submit(self, job: Job) -> None:
        self._loop.submit(job)

    async def call_here(self, step: Step) -> object:
        result = step()
        return await until_aborted(result) if inspect.isawaitable(result) else result

    async def call(self, step: Step, is_async: bool) -> object:
        if is_async:
            return await self.call_here(step)

        job, outcome = _outcome_of(lambda: self.threads.call_here(step))
        self.threads.submit(job)

        # A thread that has the step cannot be stopped, and the call lasts as long as its work.
        def give_up() -> None:
            if self.threads.withdraw(job):
                outcome.set_exception(asyncio.CancelledError())

        if call := origin.get().call:
            call.on_abort(give_up)
        return await self.wait(outcome)

    async def wait(self, future: Future[Value]) -> Value:
        return await asyncio.wrap_future(future)

    def deliver(self, channel: Channel) -> None:
        self._loop.flush_soon(channel)
