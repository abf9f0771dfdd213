"""What the conformance suite leaves out, through a real router."""

import asyncio
import json
import os
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from skillmesh import connect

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


@pytest.fixture(scope="module", autouse=True)
def runner(shared_stage):
    env = {"SKILLMESH_METRICS_PORT": "0", "SKILLMESH_SECRET_KEY": "for routers only"}
    limits = {**HURRIED, "worker.STUCK_SECONDS": 0.2}
    runner = start_runner(shared_stage, SKILLS, env=env, limits=limits)
    yield runner
    runner.stop()


@pytest.fixture
def meanwhile(mesh):
    with ThreadPoolExecutor() as threads:
        yield lambda *call, **options: threads.submit(mesh.invoke, *call, **options)


def test_a_long_number_keeps_its_digits(mesh):
    assert mesh.invoke("same_number", {"id": 2**64 - 1}).data == 2**64 - 1


def test_a_nested_call_task_context_and_notes(mesh):
    mesh.context("set", "task", task_id="t", values={"word": "ab"})
    answer = mesh.invoke("nest", {}, task_id="t")

    assert answer.data == "abab"
    assert mesh.context("get", "task", task_id="t").data["twice"] == "abab"
    notes = eventually(lambda: mesh.context("get", "skill", call_id=answer.call_id).data)
    assert "repeat" in json.dumps(notes)


def test_a_failed_attempt_is_undone_before_the_next(mesh, tmp_path):
    assert mesh.invoke("fail_once", {"file": f"{tmp_path}/f"}).ok
    assert marks(tmp_path / "f") == ["tried", "undone", "tried"]


def test_parsing_gets_no_input_past_a_guard(mesh, tmp_path):
    def close(account):
        return mesh.invoke("close_account", {"account": account, "file": f"{tmp_path}/f"})

    assert not close("ROOT").ok
    assert close("ANN").ok
    assert marks(tmp_path / "f") == ["ann"]


def test_a_job_shows_its_progress_and_is_cancelled(mesh, tmp_path):
    file = tmp_path / "f"
    job_id = mesh.invoke("work", {"file": str(file), "seconds": 60}, async_=True).data["job_id"]
    eventually(lambda: mesh.job("get", job_id).data.get("progress") == {"step": 1})

    mesh.job("cancel", job_id)
    assert code_of(mesh.job("wait", job_id).data["result"]) == "CANCELLED"
    eventually(lambda: marks(file) == ["began", "cancelled"])


async def test_large_results_arrive_and_one_that_cannot_is_refused(shared_stage, runner):
    async with connect(server=shared_stage.server) as mesh:
        sizes = [2**20] * 12 + [9 * 2**20]
        calls = (mesh.invoke("repeat", {"text": "x", "times": it}) for it in sizes)
        *fitting, too_large = await asyncio.gather(*calls)

    assert [len(it.data) for it in fitting] == sizes[:-1]
    assert code_of(too_large) == "PAYLOAD_TOO_LARGE"


def test_secrets_and_bound_values_stay_out_of_errors_and_the_log(mesh, runner):
    mesh.context("set", "user", session_id="s", values={"token": "users-own-0815"})
    mesh.invoke("environment", {"name": "TRIAL_KEY"})
    refused = mesh.invoke("leak", {}, session_id="s")
    crashed = mesh.invoke("leak", {"crash": True}, session_id="s")

    assert (refused.error.message, refused.error.details) == ("Not with ***.", {"key": "***"})
    assert crashed.error.message.endswith("x ***")

    crash = json.loads(runner.wait_for("x ***"))
    assert (crash["msg"], crash["call_id"]) == ("skill_crashed", crashed.call_id)
    assert logged(runner, "read ***"), "Another skill of the file has logged the secret."
    assert logged(runner, "logged ***")[0]["key"] == "***"

    def printed():
        return [it["text"] for it in logged(runner, "skill_printed")]

    eventually(lambda: len([it for it in printed() if it.endswith("finis")]) == 2)
    pieces = {piece for line in printed() for piece in line.split(",") if piece}
    assert pieces == {"imported ***", "printed *** ***", "***", "finis"}
    assert not [it for it in runner.lines if "hush-hush" in it or "users-own" in it]


def test_skills_do_not_get_the_routers_secret_key(mesh):
    assert mesh.invoke("environment", {"name": "TRIAL_KEY"}).data
    assert mesh.invoke("environment", {"name": "SKILLMESH_SECRET_KEY"}).data is None


async def test_holding_the_gil_stops_no_heartbeat_and_kills_no_call(
    shared_stage, runner, meanwhile, tmp_path
):
    other, holder = tmp_path / "other", tmp_path / "holder"
    os.mkfifo(fifo := tmp_path / "fifo")

    async with StandIn(shared_stage, runner) as router:
        half_way = meanwhile("work", {"file": str(other), "until": str(holder)})
        eventually(lambda: marks(other))
        holding = meanwhile("hold_the_gil", {"file": str(holder), "fifo": str(fifo)})
        eventually(lambda: marks(holder))

        beats = await router.nats.subscribe("skill.heartbeat.default")
        behind = meanwhile("work", {"file": f"{tmp_path}/behind"})
        given_up = meanwhile("work", {"file": f"{tmp_path}/given_up"}, timeout_ms=300)
        try:
            given_up.result()
            while json.loads((await beats.next_msg(30)).data)["in_flight"] < 3:
                pass
        finally:
            fifo.write_text("")

    assert [code_of(it.result()) for it in (half_way, holding, behind)] == ["ok"] * 3
    assert half_way.result().data == behind.result().data
    assert code_of(given_up.result()) == "EXECUTION_TIMEOUT"
    assert marks(tmp_path / "given_up") == []


def test_a_crash_interrupts_the_files_calls_and_the_process_is_replaced(
    mesh, runner, meanwhile, tmp_path
):
    innocent = {"file": f"{tmp_path}/f", "until": f"{tmp_path}/go"}
    bystander = meanwhile("work", innocent)
    eventually(lambda: marks(tmp_path / "f"))
    process, helper = mesh.invoke("start_helper", {}).data

    for error in (mesh.invoke("segfault", {}).error, bystander.result().error):
        assert error.message == "The skill's process ended with SIGSEGV."
        assert (error.retryable, error.details) == (False, {"interrupted": True})

    # A call that comes while the next process starts waits for it.
    answer = mesh.invoke("pid", {})
    assert (answer.attempts, answer.data != process) == (1, True)
    assert logged(runner, "skill_process_ended")[0]["cause"] == "ended with SIGSEGV"
    eventually(lambda: not is_alive(helper))

    # Both inputs are suspects now, so each runs alone, and only the innocent one is cleared.
    bystander = meanwhile("work", dict(reversed(innocent.items())))
    assert [code_of(mesh.invoke("segfault", {})) for _ in range(2)] == ["SKILL_CRASHED"] * 2
    (tmp_path / "go").touch()

    assert bystander.result().data not in (answer.data, None)
    assert mesh.invoke("work", innocent).data == answer.data


def test_a_suspect_that_cannot_be_set_up_twice_runs_in_the_shared_process(mesh, runner, tmp_path):
    inputs = {"crash_if": f"{tmp_path}/crash"}
    (tmp_path / "crash").touch()
    assert code_of(mesh.invoke("only_one", inputs)) == "EXECUTION_ERROR"

    # The first comes before the shared process is back, whose lock a spare must not take.
    processes = [mesh.invoke("only_one", inputs).data for _ in range(3)]
    assert processes == [mesh.invoke("pid", {}).data] * 3

    runner.wait_for("skill_not_isolated")
    assert len(logged(runner, "skill_not_isolated")) == 1


def test_a_stuck_process_is_replaced_and_ends_after_its_other_calls(
    mesh, runner, meanwhile, tmp_path
):
    old = until_served(mesh).data
    bystander = meanwhile("work", {"file": f"{tmp_path}/f", "until": f"{tmp_path}/go"})
    eventually(lambda: marks(tmp_path / "f"))

    assert code_of(mesh.invoke("never_return", {})) == "EXECUTION_TIMEOUT"
    runner.wait_for("skill_process_replaced")
    assert mesh.invoke("pid", {}).data not in (old, None)

    (tmp_path / "go").touch()
    assert bystander.result().data == old
    eventually(lambda: not is_alive(old))


async def test_health_and_discovery(shared_stage, runner, mesh):
    def get(path):
        with urllib.request.urlopen(runner.about["metrics_url"] + path) as response:
            return response.read()

    assert (get("/healthz"), get("/readyz?x")) == (b"ok\n", b"ready\n")
    assert b"python_info" in get("/metrics")

    assert mesh.invoke("pid", {}).ok
    async with StandIn(shared_stage) as operator:
        answer = await operator.nats.request("$SRV.STATS.skillmesh-runner", b"", 30)

    stats = json.loads(answer.data)
    [endpoint] = stats["endpoints"]
    assert (stats["id"], endpoint["name"]) == (runner.about["runner_id"], "default")
    assert endpoint["num_requests"] > 0 and "pid@0.1.0" in endpoint["metadata"]["skills"]
