"""The async client against a real router."""

import asyncio
import datetime
import json
import sys
from decimal import Decimal

import nats
import pydantic
import pytest

from skillmesh import SetupError, connect

from ..support.manual import examples
from .shop import runs_of, until


async def test_an_answer_is_a_dict_with_attributes(mesh):
    answer = await mesh.invoke("echo", {"a": 1}, trace_id="t-1", version=None)
    failed = await mesh.invoke("ecko")

    assert (answer.ok, answer.data, answer.error) == (True, {"a": 1}, None)
    assert (answer.trace_id, answer.skill, answer.attempts) == ("t-1", "echo", 1)
    assert (failed.ok, failed.data, failed.error.code) == (False, None, "SKILL_NOT_FOUND")
    assert json.loads(json.dumps(failed))["error"]["details"] == {"nearest": ["echo"]}


async def test_a_model_arrives_with_all_its_digits(mesh):
    class Order(pydantic.BaseModel):
        order_id: int = pydantic.Field(alias="orderId")
        day: datetime.date

    order = Order(orderId=2**64 - 1, day="2030-01-02")
    price = "12345678901234567890.123456789"

    assert (await mesh.invoke("echo", order)).data == {"orderId": 2**64 - 1, "day": "2030-01-02"}
    assert str((await mesh.invoke("echo", {"price": Decimal(price)})).data["price"]) == price


async def test_values_are_read_when_the_method_is_called(mesh, key):
    values, calls, writes = {}, [], []
    for n in range(3):
        values["n"] = n
        calls.append(mesh.invoke("echo", values))
        writes.append(mesh.context("set", "task", task_id=f"{key}-{n}", values=values))

    for works in (calls, writes):
        assert [it.data["n"] for it in await asyncio.gather(*works)] == [0, 1, 2]


async def test_a_bad_call_fails_alone_in_its_batch(mesh):
    loop = {}
    loop["self"] = loop
    bad = [mesh.invoke("echo", {"a": it}) for it in ({1}, b"", float("inf"), loop)]
    bad += [mesh.invoke("echo", timeout_ms=it) for it in (0, -5, 1.5, "9", True, float("nan"))]
    bad += [mesh.invoke("echo", timeout_ms=10**5000)]
    bad += [mesh.invoke("echo", cancel_key=["k"]), mesh.invoke(None)]

    first, *answers, last = await asyncio.gather(mesh.invoke("echo"), *bad, mesh.invoke("echo"))

    assert first.ok and last.ok
    assert [it.error.code for it in answers] == ["REQUEST_INVALID"] * len(bad)


@pytest.mark.parametrize("option", ["idempotency_kye", "on_behalf_of", "resent"])
async def test_an_unknown_option_raises(mesh, option):
    for client in (mesh, mesh.on_behalf_of({"id": "ada"})):
        for method, *arguments in (
            (client.invoke, "echo"),
            (client.find, "order"),
            (client.context, "get", "task"),
        ):
            with pytest.raises(TypeError, match=f"no option {option}"):
                await method(*arguments, **{option: None})


async def test_many_calls_each_get_their_own_answer(mesh):
    answers = await asyncio.gather(*(mesh.invoke("echo", {"n": n}) for n in range(2000)))
    assert [it.data for it in answers] == [{"n": n} for n in range(2000)]


async def test_more_large_calls_than_the_server_would_hold(mesh):
    inputs = [{"n": n, "text": "x" * 3_000_000} for n in range(24)]
    answers = await asyncio.gather(*(mesh.invoke("echo", it) for it in inputs))

    assert [it.error for it in answers] == [None] * len(inputs)
    assert all(answer.data == it for answer, it in zip(answers, inputs))


async def test_cancel_aborts_a_call_from_any_thread(mesh, key):
    call = asyncio.create_task(mesh.invoke("look", {"key": key, "ms": 50_000}, cancel_key=key))
    await until(lambda: runs_of(mesh, key))

    await asyncio.to_thread(mesh.cancel, key)

    assert (await call).error.code == "CANCELLED"


async def test_a_job_is_its_users_alone(mesh, key):
    user = {"id": "ada"}
    ada = mesh.on_behalf_of(user)
    user["id"] = "bob"
    job_id = (await ada.invoke("pay", {"key": key}, async_=True)).data["job_id"]
    await ada.close()

    assert (await ada.job("wait", job_id)).data["result"].data == {"key": key}
    assert (await mesh.job("get", job_id)).error.code == "JOB_NOT_FOUND"
    assert (await mesh.on_behalf_of(user).job("get", job_id)).error.code == "JOB_NOT_FOUND"


async def test_groups_are_a_list_of_names(mesh):
    for groups in ("admins", [1]):
        with pytest.raises(SetupError, match="list of names"):
            mesh.on_behalf_of({"id": "ada", "groups": groups})


async def test_closing_waits_for_a_call_whose_task_has_not_begun(shop):
    async with connect(server=shop.server) as mesh:
        call = asyncio.create_task(mesh.invoke("look", {"ms": 50}))

    assert (await call).ok


async def test_closing_ends_a_wait(shop, key):
    mesh = await connect(server=shop.server)
    job_id = (await mesh.invoke("look", {"ms": 50_000}, async_=True)).data["job_id"]
    wait = asyncio.create_task(mesh.job("wait", job_id))
    await mesh.list()

    await mesh.close()

    assert "was closed" in (await wait).error.message


async def test_a_caller_cannot_change_the_scope_of_the_next(mesh):
    first, second = await asyncio.gather(mesh.scope(), mesh.scope())
    first.data[0]["name"] = "changed"

    assert (await mesh.scope()) == second != first
    assert "echo" in [it["name"] for it in second.data]


async def test_a_key_is_sealed_so_that_the_router_can_open_it(shop, mesh):
    config = "credentials: {crm: {kind: api_key, owners: [default]}}"
    shop.cli("apply", shop.write({"mesh.yaml": config}) / "mesh.yaml")
    accounts = mesh.on_behalf_of({"id": "ada"}).credentials

    assert (await accounts.set("crm", "key-1")).data["connected"]
    assert not (await mesh.credentials.list()).data["credentials"][0]["connected"]
    assert (await accounts.revoke("crm")).data["revoked"] == 1


async def test_the_manual(shop):
    first, find, user, approval = (
        shop.start([sys.executable, "-c", code]) for code in examples("docs/python-agents.md")
    )
    async with await nats.connect(shop.server) as approver:

        async def approve_pending():
            listed = await approver.request("skill.approval", b'{"op": "list"}', timeout=30)
            for it in json.loads(listed.data)["data"]["approvals"]:
                if it["summary"] == "Refund 19.9":
                    verdict = {"op": "approve", "approval_id": it["approval_id"]}
                    return await approver.request(
                        "skill.approval", json.dumps(verdict).encode(), 30
                    )

        await until(approve_pending)

    first.wait_for("{'order_id': '10203040', 'state': 'shipped'}")
    find.wait_for("['get_order']")
    user.wait_for("'user': 'ada'")
    approval.wait_for("{'refunded': 19.9}")
    approval.wait_for("'state': 'shipped'")
