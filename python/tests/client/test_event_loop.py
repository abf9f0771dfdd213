"""What an agent can do to the async client's event loop."""

import asyncio
import gc
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from skillmesh import connect, connect_sync
from skillmesh._client.open_call import OpenCall
from skillmesh._client.sync_client import as_async

from ..support.processes import eventually
from .shop import runs_of, until


async def test_a_blocked_loop_loses_no_call_and_runs_none_twice(mesh, key):
    def pay(name, **input):
        return asyncio.create_task(mesh.invoke("pay", {"key": f"{key}-{name}", **input}))

    calls = {"long": pay("long", ms=4000), "short": pay("short", ms=500)}
    await until(lambda: runs_of(mesh, f"{key}-short"))
    calls["unsent"] = pay("unsent")
    await asyncio.sleep(0)

    # This is longer than the server waits for an answer to its pings, and the client for a router.
    time.sleep(4.5)
    calls["after"] = pay("after")

    for name, call in calls.items():
        assert (await call).ok, name
        assert await runs_of(mesh, f"{key}-{name}") == 1


async def test_a_cancelled_await_is_not_sent_and_leaves_nothing(mesh, key):
    running = asyncio.create_task(mesh.invoke("look", {"key": "other", "ms": 50_000}))
    calls = [asyncio.create_task(mesh.invoke("pay", {"key": key})) for _ in range(3)]
    await asyncio.sleep(0)

    for call in (running, *calls):
        call.cancel()
    await asyncio.wait([running, *calls])

    assert await runs_of(mesh, key) == 0
    del running, calls, call
    await mesh.list()
    gc.collect()
    assert not [it for it in gc.get_objects() if type(it) is OpenCall and it.answer.cancelled()]


async def test_a_close_that_is_cancelled_gives_up_the_calls(shop):
    mesh = await connect(server=shop.server)
    call = asyncio.create_task(mesh.invoke("look", {"ms": 50_000}))
    await mesh.list()

    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(mesh.close(), 0.05)

    assert (await call).error.code == "OUTCOME_UNKNOWN"


def test_it_works_on_one_loop_after_another_and_on_several_at_once(shop):
    mesh = asyncio.run(connect(server=shop.server))

    async def echo(n):
        answers = await asyncio.gather(*(mesh.invoke("echo", {"n": n}) for _ in range(20)))
        return {it.data["n"] for it in answers} if (await mesh.scope()).ok else None

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(asyncio.run, map(echo, range(12)))) == [{n} for n in range(12)]
    asyncio.run(mesh.close())


def test_a_client_that_is_forgotten_disconnects(shop):
    mesh = connect_sync(server=shop.server)
    bus = as_async(mesh)._sessions.current().bus
    assert bus.connected

    del mesh
    eventually(lambda: gc.collect() >= 0 and not bus.connected)


def test_a_client_that_is_left_open_ends_quietly(shop):
    code = """
import asyncio, skillmesh
async def main():
    print((await (await skillmesh.connect()).invoke("echo")).ok)
asyncio.run(main())
"""
    command = [sys.executable, "-W", "error", "-c", code]
    ended = subprocess.run(command, env=shop.env, capture_output=True, text=True)
    assert (ended.stdout, ended.stderr) == ("True\n", "")
