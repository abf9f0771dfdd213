"""The runner's side of the wire, with a stand-in for the router."""

import asyncio
import json
from contextlib import closing

import pytest

from ..support.processes import eventually
from ..support.stage import Stage
from .tools import HURRIED, SKILLS, StandIn, code_of, logged, marks, request, start_runner

CAPACITY = 12


@pytest.fixture(scope="module")
def routerless(tmp_path_factory):
    with closing(Stage(tmp_path_factory.mktemp("stage"))) as stage:
        yield stage


@pytest.fixture(scope="module")
def runner(routerless):
    limits = {"ledger.MOST_BYTES": 10_000, "ledger.SKEW_MS": 0, "large_results.RECEIPT_SECONDS": 60}
    runner = start_runner(routerless, SKILLS, "--capacity", CAPACITY, limits=limits)
    yield runner
    runner.kill()


@pytest.fixture
async def router(routerless, runner, tmp_path):
    async with StandIn(routerless, runner) as router:
        yield router
    # A failed test's calls must not use up the capacity of the next.
    (tmp_path / "go").touch()


def status(of, age_ms=0):
    return request("work", op="status", of=of, age_ms=age_ms)


async def test_a_batch_is_answered_in_arrays_as_each_is_ready(router, tmp_path):
    slow = request("work", {"file": f"{tmp_path}/f", "until": f"{tmp_path}/go"})
    quick = request("repeat", {"text": "a"})

    [first] = await router.ask([slow, quick])
    assert (first["id"], first["data"]) == (quick["id"], "a")
    (tmp_path / "go").touch()
    assert [it["id"] for it in await router.next()] == [slow["id"]]


async def test_status_joins_a_running_call_and_recalls_a_kept_one(router, tmp_path):
    call = request("work", {"file": f"{tmp_path}/f", "until": f"{tmp_path}/go"}, keep=True)
    early = status(call["id"])
    for it in (call, early):
        await router.send(it)
    assert code_of(await router.ask(request("pid"))) == "ok"
    (tmp_path / "go").touch()

    results = await router.results(2)
    late, again = await router.ask(status(call["id"])), await router.ask(call)
    assert len({it["data"] for it in (*results.values(), late, again)}) == 1
    assert (set(results), again["id"]) == ({call["id"], early["id"]}, call["id"])
    assert marks(tmp_path / "f") == ["began", "ended"]


@pytest.mark.parametrize("keep", [True, False])
async def test_a_call_that_status_has_overtaken_never_starts(router, tmp_path, keep):
    call = request("work", {"file": f"{tmp_path}/f"}, keep=keep)

    for answer in (await router.ask(status(call["id"])), await router.ask(call)):
        assert (code_of(answer), answer["started"]) == ("SKILL_UNAVAILABLE", False)
    assert marks(tmp_path / "f") == []


async def test_what_may_have_been_forgotten_is_unknown(router):
    calls = [request("repeat", {"text": "x", "times": 6000}, keep=True) for _ in range(2)]
    for call in calls:
        await router.ask(call)

    kept = await router.ask(status(calls[1]["id"], 60_000))
    forgotten = await router.ask(status(calls[0]["id"], 60_000))
    assert (code_of(kept), code_of(forgotten)) == ("ok", "OUTCOME_UNKNOWN")
    assert "started" not in forgotten


async def test_each_depth_has_the_whole_capacity(router, tmp_path):
    inputs = {"file": f"{tmp_path}/f", "until": f"{tmp_path}/go"}
    await router.send([request("work", inputs) for _ in range(CAPACITY)])

    refused = await router.ask(request("pid"))
    assert (code_of(refused), refused["started"]) == ("OVERLOADED", False)
    assert code_of(await router.ask(request("pid", depth=1))) == "ok"

    (tmp_path / "go").touch()
    assert {code_of(it) for it in (await router.results(CAPACITY)).values()} == {"ok"}


async def test_a_deadline_during_the_wait_for_a_permit_is_not_a_start(router, tmp_path):
    call = request("work", {"file": f"{tmp_path}/f"}, start_by=0, timeout_ms=1000)

    assert await router.ask(call) == {"id": call["id"], "may_start": True}
    result = await router.next()
    assert (code_of(result), result["started"]) == ("EXECUTION_TIMEOUT", False)
    assert result["queued_ms"] > 900 and marks(tmp_path / "f") == []


async def test_a_skill_that_is_not_hosted_is_turned_away_with_a_code_that_opens_no_breaker(router):
    refused = await router.ask(request("pid", version="9.0.0"))

    assert (code_of(refused), refused["started"]) == ("OVERLOADED", False)


async def test_a_cancel_of_an_unknown_call_is_answered(router):
    assert code_of(await router.ask(request("work", op="cancel", of="none"))) == "ok"


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff",
        b"[]",
        b"[" * 100_000,
        {"id": "a"},
        request("pid", op="teardown"),
    ]
    + [request("pid", **{field: "1"}) for field in ("timeout_ms", "depth", "start_by")],
    ids=lambda it: str(it)[-20:],
)
async def test_a_malformed_request_is_refused(router, body):
    refused = await router.ask(body)

    assert (code_of(refused), refused["started"]) == ("REQUEST_INVALID", False)
    assert code_of(await router.ask(request("pid"))) == "ok"


async def test_a_result_goes_only_to_a_router(router, runner, tmp_path):
    await router.send(request("work", {"file": f"{tmp_path}/f"}), reply="_INBOX.elsewhere")

    assert code_of(await router.ask(request("pid"))) == "ok"
    runner.wait_for("reply_subject_refused")
    assert marks(tmp_path / "f") == []


async def test_large_results_wait_for_receipts_and_small_ones_do_not(router):
    for _ in range(3):
        await router.send(request("repeat", {"text": "x", "times": 3 * 2**20}))
    first, _ = [await router.messages.next_msg(30) for _ in range(2)]

    small = request("pid")
    assert (await router.ask(small))["id"] == small["id"]
    await first.respond(b"")
    assert len((await router.next())["data"]) == 3 * 2**20


MANY = """
    from skillmesh import skill

    def nothing():
        pass

    for number in range(130):
        skill(name=f"s{number}", owner="many")(nothing)
    skill(name="lone", owner="other", version="2.0.0")(nothing)
"""


async def test_announcements(routerless):
    heard, beats = asyncio.Queue(), asyncio.Queue()
    busy = {"code": "SKILL_UNAVAILABLE", "message": "Not yet.", "retryable": True}
    deferred = {"s7"}

    async def on_announcement(message):
        body = json.loads(message.data)
        refs = [{"name": it["name"], "version": it["version"]} for it in body["skills"]]
        data = {
            "accepted": [{**it, "staged": "New."} for it in refs if it["name"] not in deferred],
            "rejected": [{**it, "error": busy} for it in refs if it["name"] in deferred],
        }
        deferred.difference_update(it["name"] for it in refs)
        await message.respond(json.dumps({"ok": True, "data": data}).encode())
        if message.subject.endswith(".many"):
            heard.put_nowait(body)

    async def announced(count):
        """The messages that hold the next so many manifests."""
        parts = []
        while sum(len(it["skills"]) for it in parts) < count:
            parts.append(await heard.get())
        return parts

    async with StandIn(routerless) as router:
        for owner in ("many", "other"):
            await router.nats.subscribe(f"skill.announce.{owner}", cb=on_announcement)
        await router.nats.subscribe("skill.heartbeat.many", cb=beats.put)
        await router.nats.flush()

        file = routerless.write({"many.py": MANY}) / "many.py"
        env = {"SKILLMESH_STAGED": "true"}
        runner = start_runner(routerless, file, env=env, limits=HURRIED, wait=False)

        first = await announced(131)
        assert max(len(it["skills"]) for it in first) <= 100
        assert all(it["staged"] and not it["was_staged"] for it in first)
        assert [it["name"] for part in first for it in part["skills"]].count("s7") == 2

        while json.loads((beat := await beats.get()).data)["skills"] < 130:
            pass
        unknown = {"code": "RUNNER_UNKNOWN", "message": "Who?", "retryable": True}
        await beat.respond(json.dumps({"ok": False, "error": unknown}).encode())
        assert [len(it["was_staged"]) for it in await announced(130)] == [100, 30]

    eventually(lambda: "lone" in [it["skill_name"] for it in logged(runner, "skill_staged")])
