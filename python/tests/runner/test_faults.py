"""A runner's life, among real routers and servers that stop, die and come back."""

import asyncio
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from skillmesh import connect, connect_sync

from ..support.processes import eventually
from .tools import (
    HURRIED,
    SKILLS,
    StandIn,
    code_of,
    is_alive,
    logged,
    marks,
    start_runner,
    until_served,
)


@pytest.fixture
def threads():
    with ThreadPoolExecutor() as threads:
        yield threads


def test_it_outlives_its_server_and_its_router(stage, threads, tmp_path):
    stage.nats.stop()
    runner = start_runner(stage, SKILLS, limits=HURRIED, wait=False)
    runner.wait_for("waiting_for_nats")
    stage.start_nats()
    runner.wait_for("waiting_for_router")
    doomed = stage.router()

    with connect_sync(server=stage.server) as mesh:
        until_served(mesh)

        # The router dies while a keyed call runs, and the result is sent to nobody.
        inputs = {"file": f"{tmp_path}/f", "until": f"{tmp_path}/go"}
        call = threads.submit(mesh.invoke, "work", inputs, idempotency_key="once")
        eventually(lambda: marks(tmp_path / "f"))
        doomed.kill()
        (tmp_path / "go").touch()
        stage.router()

        assert call.result().data == until_served(mesh).data
        assert marks(tmp_path / "f") == ["began", "ended"]

        stage.nats.stop()
        runner.wait_for("nats_disconnected")
        stage.start_nats()
        runner.wait_for("nats_reconnected")
        assert until_served(mesh).data == call.result().data


async def test_a_drain_under_load_loses_no_call(shared_stage, tmp_path):
    leaving, staying = [start_runner(shared_stage, SKILLS) for _ in range(2)]
    answers = []

    async def load():
        while leaving.child.poll() is None:
            answers.append(await mesh.invoke("work", {"file": f"{tmp_path}/f", "seconds": 0.05}))

    async with connect(server=shared_stage.server) as mesh:
        loading = asyncio.gather(*(load() for _ in range(32)))
        while len({it.runner_id for it in answers}) < 2:
            await asyncio.sleep(0.01)
        leaving.child.send_signal(signal.SIGINT)
        await loading

    assert {code_of(it) for it in answers} == {"ok"}
    assert sorted(marks(tmp_path / "f")) == ["began"] * len(answers) + ["ended"] * len(answers)
    assert (leaving.child.returncode, staying.stop()) == (0, 0)


def test_a_draining_runner_finishes_and_cancels_until_a_second_signal(shared_stage, mesh, tmp_path):
    limits = {"command.DUPLICATE_SIGNAL_SECONDS": 0.1, "channel.QUIET_SECONDS": 0}
    runner = start_runner(shared_stage, SKILLS, limits=limits)
    process = until_served(mesh).data

    def start(name):
        inputs = {"file": f"{tmp_path}/{name}", "until": f"{tmp_path}/{name}.go"}
        job_id = mesh.invoke("work", inputs, async_=True).data["job_id"]
        eventually(lambda: marks(tmp_path / name))
        return job_id

    finished, cancelled, _ = map(start, ("finished", "cancelled", "endless"))
    runner.child.send_signal(signal.SIGTERM)
    eventually(lambda: not mesh.invoke("pid", {}, timeout_ms=200).ok)

    (tmp_path / "finished.go").touch()
    mesh.job("cancel", cancelled)
    assert mesh.job("wait", finished).data["result"].data == process
    eventually(lambda: marks(tmp_path / "cancelled") == ["began", "cancelled"])

    time.sleep(limits["command.DUPLICATE_SIGNAL_SECONDS"])
    assert runner.stop() == 1
    eventually(lambda: not is_alive(process))


async def test_a_frozen_runner_starts_nothing_late_and_a_killed_one_leaves_no_orphan(
    shared_stage, tmp_path
):
    runner = start_runner(shared_stage, SKILLS)

    async with connect(server=shared_stage.server) as mesh, StandIn(shared_stage) as observer:
        processes = (await mesh.invoke("start_helper", {})).data
        results = await observer.nats.subscribe("skill.result.default.>")
        await observer.nats.flush()

        runner.child.send_signal(signal.SIGSTOP)
        given_up = await mesh.invoke("work", {"file": f"{tmp_path}/late"}, timeout_ms=300)
        runner.child.send_signal(signal.SIGCONT)

        while b'"started":false' not in (await results.next_msg(30)).data:
            pass
        assert (code_of(given_up), marks(tmp_path / "late")) == ("EXECUTION_TIMEOUT", [])

        # A process that holds the GIL cannot notice by itself that its parent has gone.
        os.mkfifo(tmp_path / "fifo")
        inputs = {"file": f"{tmp_path}/f", "fifo": f"{tmp_path}/fifo"}
        await mesh.invoke("hold_the_gil", inputs, async_=True)
        eventually(lambda: marks(tmp_path / "f"))

    runner.kill()
    eventually(lambda: not any(map(is_alive, processes)))


EDITED = """
    import os
    from typing import Literal
    from skillmesh import skill

    @skill(breaker=False)
    def die():
        os._exit(3)

    @skill
    def kept(letter: Literal[tuple(set("abcdefghijklm"))] = "a"):
        return "{returned}"

    @skill
    def changed({parameters}):
        pass
"""


def test_a_file_that_has_changed_when_its_process_starts_again(shared_stage, mesh):
    def edit(text):
        (shared_stage.write({"it.py": text}) / "it.py").replace(file)

    file = shared_stage.folder / "edited.py"
    edit(EDITED.format(returned="old", parameters=""))
    runner = start_runner(shared_stage, file, limits=HURRIED)
    assert until_served(mesh, "kept").data == "old"

    edit("def broken(:")
    assert mesh.invoke("die", {}).error.message == "The skill's process ended with exit code 3."
    eventually(lambda: code_of(mesh.invoke("kept", {})) == "SKILL_UNAVAILABLE")
    assert "SyntaxError" in runner.wait_for("skill_start_failed")

    edit(EDITED.format(returned="new", parameters="amount: int"))
    assert until_served(mesh, "kept").data == "new"
    assert code_of(mesh.invoke("changed", {})) == "SKILL_UNAVAILABLE"
    assert [it["skill_name"] for it in logged(runner, "skill_withdrawn")] == ["changed"]
    assert logged(runner, "skill_file_changed")
    runner.kill()


FAULTY = """
    import os
    from pathlib import Path
    from skillmesh import skill

    @skill
    def sound():
        pass

    @skill(config={"path": "${TRIAL_FILE}"}, setup=lambda config: Path(config["path"]).read_text())
    def patient(ctx):
        return ctx.deps

    @skill(setup=lambda config: os._exit(9))
    def deadly():
        pass

    @skill(config={"key": "${TRIAL_UNSET}"})
    def unset():
        pass

    @skill(isolation=True)
    def isolated():
        pass

    @skill(timeout_ms=-1, metrics={"Not a name": "x"})
    def invalid():
        pass
"""


def test_a_faulty_skill_stops_no_other(shared_stage, mesh, tmp_path):
    twin = "from skillmesh import skill\n@skill\ndef sound(): return 2\n@skill\ndef own(): pass"
    folder = shared_stage.write({"faulty.py": FAULTY, "twin.py": twin})
    env = {"TRIAL_FILE": f"{tmp_path}/late"}
    runner = start_runner(shared_stage, *sorted(folder.iterdir()), env=env, limits=HURRIED)

    assert "its setup ends the process" in runner.wait_for("skill_withdrawn")
    assert until_served(mesh, "sound").data is None
    assert until_served(mesh, "own").ok

    runner.wait_for("FileNotFoundError")
    assert code_of(mesh.invoke("patient", {})) == "SKILL_NOT_FOUND"
    (tmp_path / "late").write_text("here")
    assert until_served(mesh, "patient").data == "here"

    assert [it["skill_name"] for it in logged(runner, "skill_withdrawn")] == ["deadly"]
    for cause in ("needs TRIAL_UNSET", "#isolated: isolation", "is already in", "timeout_ms: exp"):
        runner.wait_for(cause)
    assert runner.stop() == 0
