import asyncio
import logging
from contextlib import closing

import pytest

from skillmesh import connect

from ..support.stage import Stage
from .shop import SKILLS, runs_of, until


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with closing(Stage(tmp_path_factory.mktemp("stage"))) as stage:
        stage.router()
        stage.node_runner(SKILLS)
        yield stage


async def test_a_restart_of_the_server(stage, key, caplog):
    caplog.set_level(logging.INFO, "skillmesh")

    async with connect(server=stage.server) as mesh, connect(server=stage.server) as other:
        assert (await mesh.invoke("echo")).ok
        await asyncio.to_thread(stage.nats.stop)
        await until(lambda: is_disconnected(mesh))

        given_up = await mesh.invoke("pay", {"key": f"{key}-late"}, timeout_ms=500)
        waiting = asyncio.create_task(mesh.invoke("pay", {"key": key}))
        await other.close()
        await asyncio.to_thread(stage.start_nats)

        assert given_up.error.code == "SKILL_UNAVAILABLE"
        # If the router is back before its runner, it refuses the call.
        answer = await waiting
        await until(lambda: is_served(mesh))
        assert answer.ok or answer.attempts == 0
        assert await runs_of(mesh, key) == answer.ok
        assert await runs_of(mesh, f"{key}-late") == 0

    assert len(caplog.messages) <= 5
    assert caplog.messages[-1] == "The connection to NATS is back."


async def test_a_router_that_is_killed_under_load(stage):
    doomed = stage.router()
    answers = {}

    async def keep_calling(skill, worker):
        for n in range(10**6):
            if doomed.child.poll() is not None:
                return
            key = f"{skill}-{worker}-{n}"
            answers[key] = await mesh.invoke(skill, {"key": key, "ms": 100})

    async def has_load():
        return len(answers) > 400

    async with connect(server=stage.server) as mesh:
        await until(lambda: is_served(mesh))
        load = asyncio.gather(*(keep_calling(it, n) for it in ("pay", "look") for n in range(40)))
        await until(has_load)
        doomed.kill()
        await load
        runs = (await mesh.invoke("runs")).data

    for key, answer in answers.items():
        if key.startswith("look"):
            assert answer.data == {"key": key}
        elif answer.ok:
            assert runs[key] == 1
        else:
            assert answer.error.code == "OUTCOME_UNKNOWN" and runs.get(key, 0) <= 1


async def is_disconnected(mesh):
    listed = await mesh.list()
    return not listed.ok and "no connection" in listed.error.message


async def is_served(mesh):
    return (await mesh.invoke("echo")).ok
