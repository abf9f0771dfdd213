"""Many calls in one process: where they run, how they wait, and how they end."""

import base64
import gzip
import json
import time

import pytest

from ..support.processes import eventually

THREADS = 32
REFUSAL = {"code": "OVERLOADED", "message": "Too late."}


def soon():
    return time.time() * 1000 + 60_000


def at_gate(tools, skill, gate, count=1):
    ids = [tools.request(skill, gate) for _ in range(count)]
    for id in ids:
        tools.logged(msg="at the gate", call_id=id)
    return ids


def test_async_code_shares_the_loop_of_setup_and_sync_code_runs_in_threads(tools):
    result = tools.call("place_of_async")
    assert result["data"] == [True, 50, True]
    assert result["context"]["skill"] == {"check": [False, 50]}

    result = tools.call("place_of_sync")
    assert result["data"] == [False, 50, "has a loop of its own"]
    assert result["context"]["skill"] == {"same_loop": True}


def test_calls_run_at_once_and_each_logs_under_its_own_ids(tools, gate):
    calls = {"suspend": 200, "block_thread": THREADS}
    ids = {skill: at_gate(tools, skill, gate, count) for skill, count in calls.items()}
    tools.data("open_gate", gate)

    for skill in calls:
        for id in ids[skill]:
            assert tools.result(id)["ok"]
            assert [it["key"] for it in tools.lines(call_id=id)] == [f"{skill}@1"] * 2


def test_calls_past_a_skills_threads_wait_and_hold_up_no_other_skill_or_depth(tools, gate):
    at_gate(tools, "block_thread", gate, THREADS)
    aborted, refused, permitted = (
        tools.request("block_thread", gate, begin_by=soon()) for _ in range(3)
    )
    tools.expect(op="queued", id=permitted)
    assert tools.data("has_begun", gate) == THREADS

    tools.logged(call_id=tools.request("block_thread", gate, depth=1))

    tools.abort(aborted)
    result = tools.result(aborted)
    assert (result["error"]["code"], result["started"]) == ("EXECUTION_TIMEOUT", False)
    assert result["queued_ms"] >= 50

    tools.data("open_gate", gate)
    tools.answer(tools.expect(op="permit", parent=refused), ok=False, error=REFUSAL)
    tools.answer(tools.expect(op="permit", parent=permitted), ok=True, data={"begin_by": soon()})

    assert (tools.result(refused)["error"], tools.result(refused)["started"]) == (REFUSAL, False)
    assert tools.result(permitted)["ok"]
    assert tools.data("has_begun", gate) == THREADS + 2
    assert len(tools.results(aborted)) == 1


def test_calls_wait_for_a_thread_when_the_system_gives_no_more(tools, gate):
    def request():
        return tools.request("block_thread", gate, depth=2, begin_by=soon())

    first = request()
    tools.logged(msg="at the gate", call_id=first)
    tools.data("limit_threads", {"is_limited": True})

    second = request()
    tools.expect(op="queued", id=second)
    tools.data("limit_threads", {"is_limited": False})

    tools.data("open_gate", gate)
    tools.answer(tools.expect(op="permit", parent=second), ok=True, data={"begin_by": soon()})
    assert tools.result(second)["ok"]


def test_a_blocked_loop_stops_no_sync_skill_and_a_call_aborted_behind_it_never_begins(tools, gate):
    (blocker,) = at_gate(tools, "block_loop", gate)
    behind = tools.request("suspend", gate)
    tools.abort(behind, timed_out=False)

    result = tools.result(behind)
    assert (result["error"]["code"], result["started"]) == ("CANCELLED", False)

    tools.data("open_gate", gate)
    assert tools.result(blocker)["ok"]
    tools.data("place_of_async")
    assert tools.data("has_begun", gate) == 1
    assert len(tools.results(behind)) == 1


def test_an_abort_cancels_an_async_function(tools, gate):
    (id,) = at_gate(tools, "suspend", gate)
    tools.abort(id)

    assert tools.result(id)["error"]["code"] == "EXECUTION_TIMEOUT"
    assert "started" not in tools.result(id)
    assert tools.logged(msg="past the gate", call_id=id)["aborted"]


def test_work_that_ignores_its_abort_is_logged_and_has_no_result_until_it_ends(tools, gate):
    skills = ("block_thread", "slow_check", "block_loop")
    ids = [at_gate(tools, skill, gate)[0] for skill in skills]
    behind = tools.request("repeat", {"text": "", "times": 0})
    stuck_before = tools.all(op="stuck")

    for id in ids:
        tools.abort(id)
    for id, skill in zip(ids, skills):
        assert tools.logged(msg="skill_ignored_abort", call_id=id)["key"] == f"{skill}@1"
        assert not tools.results(id)
    assert tools.all(op="stuck") == stuck_before

    tools.data("open_gate", gate)
    assert tools.result(ids[0])["data"] is True
    assert tools.result(ids[1])["started"] is False
    assert tools.result(behind)["ok"]
    assert tools.data("has_begun", {"gate": f"{gate['gate']} executed"}) == 0


def test_a_loop_that_no_call_blocks_is_reported_and_keeps_no_result_back(tools, gate):
    assert tools.call("block_loop_later", gate)["ok"]

    tools.request("place_of_async")
    tools.expect(op="stuck")


@pytest.mark.parametrize("skill", ["suspend", "block_thread"])
def test_a_call_past_its_begin_by_asks_until_it_is_refused(tools, gate, skill):
    id = tools.request(skill, gate, begin_by=1)
    tools.answer(tools.expect(op="permit", parent=id), ok=True, data={"begin_by": 2})

    (again,) = tools.wait(lambda: tools.all(op="permit", parent=id)[1:])
    tools.answer(again, ok=False, error=REFUSAL)

    assert tools.result(id)["started"] is False
    assert tools.data("has_begun", gate) == 0


def profiled(tools):
    """The outermost functions of a short profile."""
    taken = len(tools.all(op="sampled"))
    tools.send(op="sample", duration_ms=20)
    (message,) = tools.wait(lambda: tools.all(op="sampled")[taken:])

    packed = base64.b64decode(message["outcome"]["data"]["cpuprofile"])
    nodes = {it["id"]: it for it in json.loads(gzip.decompress(packed))["nodes"]}
    return {nodes[it]["callFrame"]["functionName"] for it in nodes[1]["children"]} - {"(idle)"}


def test_a_profile_has_every_thread_that_works_or_else_the_calls_that_wait(tools, gate):
    eventually(lambda: profiled(tools) == set())

    waiting = tools.request("sleep")
    eventually(lambda: profiled(tools) == {"sleep"})

    at_gate(tools, "block_thread", gate)
    at_gate(tools, "block_loop", gate)
    assert profiled(tools) == {"block_thread", "block_loop"}
    tools.abort(waiting)
