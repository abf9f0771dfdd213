"""The skills that the runner's tests call."""

import asyncio
import ctypes
import fcntl
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from skillmesh import Context, SkillError, skill

print("imported", os.environ["TRIAL_KEY"])


def mark(file, word):
    with open(file, "a") as marks:
        marks.write(f"{word}\n")


@skill(read_only=True)
async def pid() -> int:
    return os.getpid()


@skill(read_only=True)
async def repeat(text: str, times: int = 1):
    return text * times


@skill(read_only=True)
async def same_number(id: int) -> int:
    return id


@skill(timeout_ms=60_000, breaker=False)
async def work(file: str, ctx: Context, until: str = "", seconds: float = 0) -> int:
    """Notes its beginning and its end. Between them it waits for a time, and for a file."""
    mark(file, "began")
    ctx.progress({"step": 1})
    try:
        await asyncio.sleep(seconds)
        while until and not Path(until).exists():
            await asyncio.sleep(0.01)
    except asyncio.CancelledError:
        mark(file, "cancelled")
        raise
    mark(file, "ended")
    return os.getpid()


@skill(timeout_ms=60_000)
async def hold_the_gil(file: str, fifo: str):
    """Until the FIFO is opened, no other thread of the process runs, nor does its event loop."""
    mark(file, "began")
    ctypes.PyDLL(None).open(fifo.encode(), os.O_RDONLY)


@skill(timeout_ms=200, breaker=False)
def never_return():
    time.sleep(3600)


@skill(breaker=False)
def segfault():
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


def take_lock():
    lock = open(f"{os.getppid()}.lock", "w")
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return lock


@skill(setup=take_lock, breaker=False)
def only_one(crash_if: str) -> int:
    """It cannot be set up in two processes at once."""
    if Path(crash_if).exists():
        Path(crash_if).unlink()
        os._exit(1)
    return os.getpid()


@skill
def start_helper() -> list[int]:
    helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
    return [os.getpid(), helper.pid]


@skill(calls=["repeat"], context={"reads": ["word"], "writes": ["twice"]})
async def nest(ctx: Context):
    answer = await ctx.ainvoke("repeat", {"text": ctx.task.get("word"), "times": 2})
    ctx.task.set("twice", answer.data)
    ctx.notes["asked"] = "repeat"
    return answer.data


@skill(compensate=lambda file: mark(file, "undone"), retry={"max_attempts": 2})
def fail_once(file: str):
    is_first = not Path(file).exists()
    mark(file, "tried")
    if is_first:
        raise RuntimeError("Not yet.")


@skill(confirm="input.account == 'root'")
def close_account(account: Annotated[str, AfterValidator(str.lower)], file: str):
    mark(file, account)


@skill(
    config={"key": "${TRIAL_KEY}"},
    setup=lambda config: config["key"],
    bind={"token": "{{user.token}}"},
    errors=["REFUSED"],
)
def leak(token: str, ctx: Context, crash: bool = False):
    print(f"printed {ctx.deps} {token}")
    # A line so long is logged in pieces.
    print(f"{ctx.deps}," * 20_000 + "finis")
    ctx.log.info("logged %s", token, extra={"key": ctx.deps})
    if crash:
        raise RuntimeError(f"{'x' * 266} {ctx.deps}{ctx.deps}")
    raise SkillError("REFUSED", f"Not with {ctx.deps}.", details={"key": ctx.deps})


@skill
def environment(name: str, ctx: Context):
    ctx.log.info("read %s", os.environ.get(name))
    return os.environ.get(name)
