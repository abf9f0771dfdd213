"""The file of skills that most of these tests share. A call waits at a gate until it is opened."""

import asyncio
import decimal
import gc
import logging
import multiprocessing
import os
import sys
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from pydantic import AfterValidator, TypeAdapter

from skillmesh import SkillError, SkillResult, skill

decimal.getcontext().prec = 50

gates = defaultdict(threading.Event)
began = []
log = logging.getLogger("tools")


@skill
def open_gate(gate: str):
    gates[gate].set()


@skill
def has_begun(gate: str):
    return began.count(gate)


def pass_gate(gate):
    began.append(gate)
    log.info("at the gate")
    gates[gate].wait()


@skill
def block_thread(gate: str, ctx):
    pass_gate(gate)
    log.info("past the gate")
    return ctx.aborted.is_set()


@skill
async def block_loop(gate: str):
    pass_gate(gate)


@skill
async def suspend(gate: str, ctx):
    began.append(gate)
    log.info("at the gate")
    try:
        while not gates[gate].is_set():
            await asyncio.sleep(0.005)
    finally:
        log.info("past the gate", extra={"aborted": ctx.aborted.is_set()})


@skill(check=pass_gate)
async def slow_check(gate: str):
    began.append(f"{gate} executed")


@skill
async def block_loop_later(gate: str):
    asyncio.get_running_loop().call_soon(pass_gate, gate)


def where():
    return [threading.current_thread() is threading.main_thread(), decimal.getcontext().prec]


@skill(setup=asyncio.get_running_loop, check=lambda ctx: ctx.notes.update(check=where()))
async def place_of_async(ctx):
    return [*where(), ctx.deps is asyncio.get_running_loop()]


async def running_loop():
    return asyncio.get_running_loop()


async def same_loop(ctx):
    ctx.notes["same_loop"] = ctx.deps is await running_loop()


@skill(setup=running_loop, check=same_loop)
def place_of_sync():
    return [*where(), asyncio.run(asyncio.sleep(0, "has a loop of its own"))]


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


class Codeless(SkillError):
    def __init__(self):
        self.__cause__ = KeyError()


RAISE = {
    "codeless": lambda: throw(Codeless()),
    "exit": lambda: sys.exit(3),
    "interrupt": lambda: throw(KeyboardInterrupt()),
    "cancelled": lambda: throw(asyncio.CancelledError()),
    "stop": lambda: next(iter(())),
    "unprintable": lambda: throw(Unprintable()),
    "validation": lambda: TypeAdapter(int).validate_python("x"),
    "declared": lambda: throw(SkillError("NO", "Refused.")),
}


def throw(error):
    raise error


@skill
def raise_sync(what: str):
    RAISE[what]()


@skill
async def raise_async(what: str):
    RAISE[what]()


async def raising(what):
    RAISE[what]()


@skill
async def raise_in_task(what: str):
    await asyncio.create_task(raising(what))


@skill
async def raise_in_group(all: list[str]):
    async with asyncio.TaskGroup() as group:
        for what in all:
            group.create_task(raising(what))


forgotten = []


@skill
async def forget_task(what: str):
    forgotten.append(asyncio.create_task(raising(what)))
    await asyncio.sleep(0)


@skill
async def collect():
    forgotten.clear()
    gc.collect()


@skill
async def stop_loop():
    asyncio.get_running_loop().stop()
    await asyncio.sleep(0)


@skill
def log_elsewhere(ctx):
    with ThreadPoolExecutor() as pool:
        pool.submit(ctx.log.warning, "from a thread", extra={"odd": {1}}).result()
    ctx.metrics.increment("things", 2)


@skill
def nest(ctx):
    answer = ctx.invoke("nest", {}, async_=True, version=None)
    return [answer.ok, answer["data"]]


@skill
async def nest_by_mistake(ctx):
    return ctx.invoke("nest", {})


@skill
async def nest_async(ctx):
    return (await ctx.ainvoke("nest", {})).error.code


def note_check(to):
    began.append(f"checked {to}")


@skill(check=note_check, compensate=lambda to: began.append(f"undid {to}"))
def mail(to: Annotated[str, AfterValidator(str.lower)], copies: int = 1) -> int:
    began.append(f"mailed {to}")
    return SkillResult(data=copies) if copies else "none"


@skill
async def repeat(text: str, times: int):
    return text * times


@skill
def unwritable():
    class Rows(dict):
        def items(self):
            raise Unprintable

    raise SkillError("NO", "Refused.", details=Rows(a=1))


@skill
async def limit_threads(is_limited: bool):
    """No system gives a thread a stack of this size."""
    threading.stack_size(2**60 if is_limited else 0)


@skill
async def sleep():
    await asyncio.sleep(60)


@skill
def fork():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply(log.warning, ["from a fork"])
        return pool.apply(os.getppid) == os.getpid()
