"""What an agent can do to the async client's event loop."""

import asyncio
import gc
import subprocess
import sys
import time

import pytest

from skillmesh import SetupError, connect
from skillmesh._client.open_call import OpenCall

from .shop import runs_of, until


async def test_a_blocked_loop_loses_no_call_and_runs_none_twice(mesh, key):
    def pay(name, **input):
        return asyncio.create_task(mesh.invoke("pay", {"key": f"{key}-{name}", **input}))

    await mesh.invoke("echo")
    calls = {"long": pay("long", ms=4500), "short": pay("short", ms=500)}
    await until(lambda: runs_of(mesh, f"{key}-short"))

    # These have their time on them, and are still in the batch.
    calls.update(unsent=pay("unsent"), unsent_too=pay("unsent_too"))
    await asyncio.sleep(0)
    time.sleep(4)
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
    gc.collect()
    assert not [it for it in gc.get_objects() if type(it) is OpenCall and it.answer.cancelled()]


async def test_a_close_that_is_cancelled_gives_up_the_calls(shop):
    mesh = await connect(server=shop.server)
    call = asyncio.create_task(mesh.invoke("look", {"ms": 50_000}))
    await mesh.list()

    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(mesh.close(), 0.05)

    assert (await call).error.code == "OUTCOME_UNKNOWN"
    assert "no connection" in (await mesh.invoke("echo")).error.message


def test_another_loop_is_refused_at_once(shop):
    mesh = asyncio.run(connect(server=shop.server))

    for work in (mesh.invoke("echo"), mesh.list(), mesh.scope(), mesh.job("wait", "j")):
        with pytest.raises(SetupError, match="use connect_sync"):
            asyncio.run(work)
    asyncio.run(mesh.close())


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
