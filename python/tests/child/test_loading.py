"""Files as users name and lay them out, and a process from its start to its end."""

import py_compile
import signal
from importlib.util import cache_from_source
from pathlib import Path
from py_compile import PycInvalidationMode

import pytest

START_PY = [str(Path(__file__).parents[2] / "start.py")]

ORDINARY = """
    from __future__ import annotations
    import dataclasses, email.utils, pickle
    import nats, beside
    from skillmesh import skill

    @dataclasses.dataclass
    class Point:
        x: int

    @skill
    def move(point: Point) -> Point:
        assert email.utils.parseaddr and nats.connect
        return pickle.loads(pickle.dumps(Point(point.x + beside.STEP)))

    if __name__ == "__main__":
        raise SystemExit("This block must not run.")
"""


@pytest.mark.parametrize("name", ["my tools-v1.2.PY", "email.py", "nats.py"])
def test_a_file_may_have_any_name_and_hides_no_module(spawn, name):
    hiding = dict.fromkeys(["calendar.py", "logging.py", "queue.py", "secrets.py"], "1 / 0")
    parent = spawn({name: ORDINARY, "beside.py": "STEP = 2", **hiding}).host(name)

    assert parent.data("move", {"point": {"x": 1}}) == {"x": 3}


@pytest.mark.parametrize("program", [["-m", "skillmesh._child"], START_PY], ids=["-m", "start.py"])
def test_a_file_in_a_package_imports_relatively_and_starts_processes(spawn, tmp_path, program):
    tools = """
        import multiprocessing
        from skillmesh import SkillError, skill
        from ..maths import double
        import app.maths

        def work(n):
            if n < 0:
                raise SkillError("NEGATIVE", "Too small.", retryable=False)
            return double(n)

        @skill
        def compute(n: int):
            from . import late
            assert app.maths.double is double
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return pool.apply(work, [n])
    """
    files = {
        "src/app/__init__.py": "",
        "src/app/maths.py": "def double(n): return 2 * n",
        "src/app/skills/__init__.py": "",
        "src/app/skills/late.py": "",
        "src/app/skills/my-tools.py": tools,
    }
    parent = spawn(files, program=program).host("src/app/skills/my-tools.py")

    assert parent.data("compute", {"n": 4}) == 8
    refusal = {"code": "NEGATIVE", "message": "Too small.", "retryable": False}
    assert parent.call("compute", {"n": -1})["error"] == refusal

    reported = [file for it in parent.all(op="files") for file in it["files"]]
    assert sorted(reported) == sorted(str(tmp_path / it) for it in files)


@pytest.mark.parametrize(
    ("code", "says"),
    [
        ("\ndef broken(:", "SyntaxError: "),
        ("\nimport not_installed", "ModuleNotFoundError: No module named 'not_installed'"),
        ("import json\njson.loads('')", "JSONDecodeError: Expecting value"),
        ("\nraise ValueError('one\\ntwo')", "ValueError: one two"),
    ],
)
def test_a_file_that_cannot_be_loaded_gives_one_line_with_the_place(spawn, tmp_path, code, says):
    parent = spawn({"execute.py": "import helper", "helper.py": code})
    failed = parent.start("execute.py")

    assert failed["message"].startswith(f"{tmp_path}/helper.py:2: {says}")
    assert "\n" not in failed["message"] and "importlib" not in failed["stack"]
    assert str(tmp_path / "helper.py") in parent.expect(op="files")["files"]


def test_a_module_beside_a_folders_code_may_be_named_like_a_standard_one(spawn):
    names = ["secrets", "random", "hmac", "hashlib", "pickle", "email"]
    code = f"""
        from skillmesh import *
        def execute(): return [__import__(name).MINE for name in {names}]
    """
    parent = spawn(
        {"execute.py": code, **{f"{it}.py": "MINE = 1" for it in names}}, program=START_PY
    )
    parent.start("execute.py")

    assert parent.data("only") == [1] * len(names)


def test_a_users_bytecode_is_never_cached_and_a_vendored_packages_is_used(spawn, tmp_path):
    parent = spawn({"execute.py": "from vendored import execute", "vendored/__init__.py": ""})

    # Only the bytecode has the function, so the call shows which of the two was read.
    source = tmp_path / "compiled.py"
    source.write_text("def execute(): return 1")
    cache = cache_from_source(tmp_path / "vendored/__init__.py")
    py_compile.compile(source, cache, invalidation_mode=PycInvalidationMode.UNCHECKED_HASH)

    assert parent.start("execute.py") == {"op": "ready"}
    assert parent.data("only") == 1
    assert not (tmp_path / "__pycache__").exists()


def test_skills_are_set_up_and_torn_down_one_by_one(spawn):
    code = """
        import logging, threading
        from skillmesh import skill

        def setup(config):
            return config["name"]

        async def teardown(deps):
            logging.warning(deps)

        @skill(setup=setup, teardown=teardown)
        def first(): ...

        @skill(setup=setup, teardown=teardown)
        def second():
            logging.warning("stuck")
            threading.Event().wait()

        @skill
        def faulty(*values): ...
    """
    parent = spawn({"tools.py": code})
    parent.open("tools.py")
    exported = {it["skill"]["label"]: it["skill"]["manifest"] for it in parent.all(op="exported")}
    assert exported["first"]["data"]["name"] == "first"
    assert exported["faulty"]["error"]["code"] == "MANIFEST_INVALID"

    assert parent.set_up("first")["message"].endswith("tools.py:6: KeyError: 'name'")
    assert parent.call("first")["started"] is False

    parent.messages.clear()
    assert parent.set_up("first", name="one")["op"] == "ready"
    assert parent.set_up("second", name="two")["op"] == "ready"

    parent.send(op="teardown", key="first@1")
    parent.logged(msg="one", key="first@1")
    parent.logged(msg="stuck", call_id=parent.request("second"))

    assert parent.close() == 0
    parent.logged(msg="two", key="second@1")
    assert len(parent.lines(msg="one")) == 1


ALONE = """
    import asyncio, logging, signal, sqlite3, sys, threading
    from skillmesh import skill

    def setup():
        return sqlite3.connect(":memory:")

    def execute(inputs, deps, ctx):
        if inputs:
            sys.exit(1)

        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        thread = threading.Thread(target=logging.warning, args=["from a thread"])
        thread.start()
        thread.join()
        return asyncio.run(asyncio.sleep(0, deps.execute("select 7").fetchone()[0]))

    @skill(setup=setup)
    def query(ctx, **inputs):
        return execute(inputs, ctx.deps, ctx)
"""


@pytest.mark.parametrize("fields", [{}, {"label": "query"}], ids=["a folder", "an isolated skill"])
def test_a_skill_with_its_own_process_runs_on_the_main_thread(spawn, fields):
    parent = spawn({"execute.py": ALONE})
    assert parent.start("execute.py", **fields) == {"op": "ready"}

    assert parent.call("only", {"exit": True})["error"]["code"] == "EXECUTION_ERROR"
    result = parent.call("only")
    assert result["data"] == 7
    assert parent.logged(msg="from a thread")["call_id"] == result["id"]
    assert parent.close() == 0


def test_a_process_that_cannot_tear_down_kills_itself(spawn):
    program = "from skillmesh._child import host; host.TEARDOWN_SECONDS = 0.1; host.main()"
    code = "import time\ndef execute(): ...\ndef teardown(): time.sleep(60)"
    parent = spawn({"execute.py": code}, program=["-c", program])
    parent.start("execute.py")

    assert parent.close() == -signal.SIGKILL


def test_a_finalizer_that_logs_during_a_write_does_not_deadlock_with_another_thread(spawn):
    code = """
        import logging, sys, threading

        class Rival:
            is_logging = threading.Event()

            def __str__(self):
                self.is_logging.set()
                return "rival"

        # The collector may run a finalizer at any line. This stands in for it, inside a write.
        def finalize(frame, event, function):
            if event == "c_call" and function.__name__ == "sendall":
                sys.setprofile(None)
                threading.Thread(target=logging.warning, args=[Rival()]).start()
                Rival.is_logging.wait()
                logging.warning("finalizer")

        def execute(inputs, deps, ctx):
            sys.setprofile(finalize)
            ctx.progress({})
    """
    parent = spawn({"execute.py": code})
    parent.start("execute.py")

    assert parent.call("only")["ok"]
    assert parent.logged(msg="finalizer") and parent.logged(msg="rival")
