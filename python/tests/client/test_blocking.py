import inspect
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pydantic
import pytest

from skillmesh import Client, SyncClient, connect_sync
from skillmesh._client.credentials import Credentials
from skillmesh._client.sync_client import SyncCredentials, as_async, run_blocking

from ..support.processes import eventually


@pytest.fixture(scope="module")
def blocking(shop):
    with connect_sync(server=shop.server) as mesh:
        yield mesh


@pytest.mark.parametrize("pair", [(Client, SyncClient), (Credentials, SyncCredentials)])
def test_it_has_the_methods_of_the_async_client(pair):
    def methods(kind):
        return {
            name: (it.__doc__, callable(it) and list(inspect.signature(it).parameters.values()))
            for name, it in vars(kind).items()
            if not name.startswith("_")
        }

    assert methods(pair[0]) == methods(pair[1])


def test_each_method_passes_its_options_on(blocking, key):
    found = blocking.find("Where is my order?", top_k=1).data
    job_id = blocking.invoke("look", {"ms": 50_000}, async_=True).data["job_id"]
    approval_id = blocking.invoke("refund_order", {"key": key}).error.details["approval_id"]

    assert blocking.feedback(found["decision_id"], skill="echo").data["skill"] == "echo"
    assert blocking.list(tags=["none"]).data == {"skills": []}
    assert blocking.describe("echo", version="9.0.0").error.code == "SKILL_NOT_FOUND"
    assert blocking.context("set", "task", task_id=key, values={"a": 1}).data == {"a": 1}
    assert blocking.job("wait", job_id, timeout_ms=1).data["state"] != "done"
    assert blocking.decision(approval_id, timeout_ms=1).data["state"] == "pending"
    assert blocking.scope().data and blocking.credentials.list().ok


def test_threads_share_it(blocking):
    with ThreadPoolExecutor(16) as threads:
        answers = threads.map(lambda n: blocking.invoke("echo", {"n": n}).data, range(400))
        assert list(answers) == [{"n": n} for n in range(400)]


def test_one_thread_cancels_the_call_of_another(blocking, key):
    with ThreadPoolExecutor() as threads:
        call = threads.submit(blocking.invoke, "look", {"key": key, "ms": 50_000}, cancel_key=key)
        eventually(lambda: key in blocking.invoke("runs").data)

        blocking.cancel(key)
        assert call.result().error.code == "CANCELLED"


async def test_it_works_inside_a_running_loop(blocking):
    assert blocking.invoke("echo", {"a": 1}).data == {"a": 1}


def test_an_input_is_read_on_the_callers_thread(blocking):
    class Input(pydantic.BaseModel):
        @pydantic.computed_field
        def more(self) -> bool:
            return blocking.invoke("echo").ok

    assert blocking.invoke("echo", Input()).data == {"more": True}


def test_a_call_from_the_clients_own_thread_raises_and_does_not_hang(blocking):
    async def as_a_log_handler_might(_):
        blocking.invoke("echo")

    with pytest.raises(RuntimeError, match="would wait for itself"):
        run_blocking(blocking, as_a_log_handler_might)


def test_close_returns_while_threads_keep_calling(shop):
    mesh, answers = connect_sync(server=shop.server), []

    def keep_calling():
        while (answer := mesh.invoke("look", {"ms": 20})).ok:
            answers.append(answer)
        return answer.error.message

    with ThreadPoolExecutor(8) as threads:
        ends = [threads.submit(keep_calling) for _ in range(8)]
        eventually(lambda: len(answers) > 16)
        mesh.close()
        mesh.close()

    assert {it.result() for it in ends} == {"The client is closed, so nothing was sent."}


def test_a_thread_that_outlives_the_main_one_connects_by_name(shop):
    code = f"""
import threading, skillmesh
def work():
    threading.main_thread().join()
    print(skillmesh.connect_sync(server="localhost:{shop.port}").invoke("echo").ok)
threading.Thread(target=work).start()
"""
    shop.start([sys.executable, "-c", code]).wait_for("True")


async def test_adapters_can_use_either_client_either_way(blocking, mesh):
    def echo(client):
        return client.invoke("echo", {"a": 1})

    for client in (blocking, mesh):
        assert (await echo(as_async(client))).data == run_blocking(client, echo).data == {"a": 1}


def test_forked_workers_and_their_parent_all_go_on(shop):
    code = """
import os, sys, skillmesh
mesh = skillmesh.connect_sync().on_behalf_of({"id": "ada"})

def work():
    for n in range(50):
        mine = {"pid": os.getpid(), "n": n}
        assert mesh.invoke("echo", mine).data == mine

work()
for worker in range(3):
    if os.fork() == 0:
        if worker:
            work()
        sys.exit()
work()
assert [os.wait()[1] for _ in range(3)] == [0, 0, 0]
work()
print("done")
"""
    program = shop.start([sys.executable, "-W", "ignore::DeprecationWarning", "-c", code])

    program.wait_for("done")
    assert (program.child.wait(), program.lines) == (0, ["done\n"])


def test_ctrl_c_ends_a_call_and_nothing_holds_up_the_exit(shop, blocking, key):
    code = f"""
import signal, skillmesh
signal.signal(signal.SIGINT, signal.default_int_handler)
left_open = skillmesh.connect_sync()
try:
    with skillmesh.connect_sync() as mesh:
        mesh.invoke("look", {{"key": "{key}", "ms": 50_000}})
except KeyboardInterrupt:
    print(left_open.invoke("echo").ok)
"""
    program = shop.start([sys.executable, "-c", code])
    eventually(lambda: key in blocking.invoke("runs").data)

    assert program.stop(signal.SIGINT) == 0
    assert eventually(lambda: program.lines) == ["True\n"]
