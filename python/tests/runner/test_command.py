"""The command as a user meets it: its messages, its exit codes, its credentials and its manual."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from skillmesh import connect_sync

from ..support.manual import examples
from ..support.processes import PATIENCE_SECONDS
from ..support.stage import CLI, Stage
from .tools import logged, start_runner, until_served

UNHOSTABLE = """
    from skillmesh import skill

    @skill(isolation=True)
    def isolated(): pass

    @skill(owner="a.b")
    def dotted(): pass

    @skill(version="1")
    def short(): pass
"""


def ending_of(runner):
    """The exit code, and what it printed beside its log."""
    code = runner.child.wait(PATIENCE_SECONDS)
    runner._reader.join()
    return code, "".join(it for it in runner.lines if not it.startswith("{"))


@pytest.mark.parametrize(
    ("text", "messages"),
    [
        ("print('Last words'); import os; os._exit(3)", ["ended with exit code 3"]),
        ("def broken(:", ["SyntaxError"]),
        ("def plain(): pass", ["has no skill. Put @skill on a function"]),
        (UNHOSTABLE, ['with "skillmesh runner"', "dotted: owner: exp", "short: version: exp"]),
    ],
    ids=["exits", "broken", "empty", "refused"],
)
def test_a_file_with_nothing_to_host_ends_the_command(shared_stage, text, messages):
    file = shared_stage.write({"it.py": text}) / "it.py"
    runner = start_runner(shared_stage, file, wait=False)
    code, printed = ending_of(runner)

    assert code == 1
    assert all(it in printed for it in [str(file), *messages]), printed
    assert bool(logged(runner, "skill_printed")) == ("print" in text)


@pytest.mark.parametrize(
    ("arguments", "env", "code", "message"),
    [
        (["missing.py"], {}, 1, "missing.py does not exist"),
        (["."], {}, 1, "not a Python file"),
        (["it.py", "--watch"], {}, 2, "unrecognized arguments: --watch"),
        (["it.py"], {"SKILLMESH_CAPACITY": "0"}, 2, "--capacity: expected a whole number"),
        (["it.py"], {"SKILLMESH_STAGED": "maybe"}, 2, "SKILLMESH_STAGED must be true or false"),
    ],
)
def test_wrong_usage(shared_stage, arguments, env, code, message):
    ended, printed = ending_of(start_runner(shared_stage, *arguments, env=env, wait=False))

    assert (ended, message in printed) == (code, True), printed


def test_the_manuals_example_and_an_edit_of_its_contract(shared_stage):
    [example] = examples("docs/python-runner.md")
    (shared_stage.folder / "skills.py").write_text(example)
    # The runner must not take a file in its working directory for the module of that name.
    (decoy := shared_stage.folder / "nats.py").write_text("raise SystemExit('The wrong nats.')")
    try:
        runner = start_runner(shared_stage, "skills.py", as_typed=True)
    finally:
        decoy.unlink()

    assert shared_stage.cli("call", "count_words", '{"text": "one two"}')["data"] == 2
    assert runner.stop() == 0

    (shared_stage.folder / "skills.py").write_text(example.replace("text", "words"))
    code, printed = ending_of(start_runner(shared_stage, "skills.py", wait=False))
    assert (code, "input_schema. Give the changed skill a new version" in printed) == (1, True)


def test_no_socket_takes_the_place_of_a_closed_stderr():
    script = """
import os, socket
for fd in range(3): os.close(fd)
from skillmesh._runner.log import Stderr
Stderr()
os._exit(socket.socket().fileno())
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 3


def test_a_mesh_with_credentials_and_tls(tmp_path):
    def run(*command):
        subprocess.run([str(it) for it in command], cwd=tmp_path, check=True, capture_output=True)

    for arguments in ("init", "add runner shop", "add agent bot"):
        run(*CLI, "auth", *arguments.split())
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    files = "-addext subjectAltName=IP:127.0.0.1,DNS:localhost -keyout key.pem -out cert.pem"
    run("openssl", *request.split(), *files.split())

    auth, cert, key = (tmp_path / it for it in ("skillmesh-auth", "cert.pem", "key.pem"))
    tls = f'tls {{ cert_file: "{cert}", key_file: "{key}", ca_file: "{cert}", verify: true }}'
    tls_flags = ["--tls-ca", cert, "--tls-cert", cert, "--tls-key", key]
    skills = """
        from skillmesh import skill

        @skill(owner="shop", calls=["inner"])
        def outer(ctx):
            return len(ctx.invoke("inner", {}).data)

        @skill(owner="shop")
        def inner():
            return "x" * 100_000

        @skill(owner="bank")
        def foreign():
            pass
    """

    with closing(Stage(tmp_path, f'include "skillmesh-auth/users.conf"\n{tls}')) as stage:
        stage.router("--nkey", auth / "router.main.nk", *tls_flags)
        stage.cli("apply", "--no-teams", "--nkey", auth / "operator.admin.nk", *tls_flags)
        file = stage.write({"skills.py": skills}) / "skills.py"

        stranger = start_runner(stage, file, *tls_flags, wait=False)
        env = {"NATS_NKEY": str(auth / "runner.shop.nk")}
        runner = start_runner(stage, file, *tls_flags, env=env)

        login = {"nkey": auth / "agent.bot.nk", "tls": {"ca": cert, "cert": cert, "key": key}}
        with connect_sync(agent="bot", server=stage.server, **login) as mesh:
            assert until_served(mesh, "outer").data == 100_000

        rejected = json.loads(runner.wait_for("skill_rejected"))
        assert (rejected["skill_name"], rejected["error_code"]) == ("foreign", "FORBIDDEN")
        assert not [it for it in runner.lines if "nats_error" in it and "bank" not in it]
        assert runner.stop() == 0

        code, printed = ending_of(stranger)
        assert (code, "Give credentials that it knows" in printed) == (1, True), printed
