"""The package as users install it: by pip, into an environment that has nothing else."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from .support.manual import examples
from .support.stage import REPOSITORY

pytestmark = pytest.mark.timeout(300)

TYPED = """\
from skillmesh import connect_sync, skill


@skill(read_only=True)
def double(number: int) -> int:
    return number * 2


double("two")
answer = connect_sync().invoke("double", {"number": 2})
print(answer.error.code)
if not answer.ok:
    print(answer.error.code)
"""


def run(*command, **options):
    ended = subprocess.run([str(it) for it in command], capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def pip(*arguments):
    return run(sys.executable, "-m", "pip", *arguments)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the git URL of a repository that holds the working tree's package."""
    clone, out = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("wheel")
    shutil.copytree(REPOSITORY / "python", clone / "python", ignore=shutil.ignore_patterns(".*"))
    shutil.copy(REPOSITORY / ".gitignore", clone)

    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "The only commit"]):
        run("git", *command, cwd=clone)

    pip("wheel", "--no-deps", "--wheel-dir", out, f"git+{clone.as_uri()}#subdirectory=python")
    return next(out.iterdir())


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip("--python", venv / "bin/python", "install", wheel)
    return venv / "bin/python"


def test_the_wheel_has_the_npm_packages_version_and_nothing_but_the_module(wheel):
    version = json.loads((REPOSITORY / "package.json").read_text())["version"]
    folders = {Path(it).parts[0] for it in zipfile.ZipFile(wheel).namelist()}

    assert folders == {"skillmesh", f"skillmesh-{version}.dist-info"}


def test_the_readmes_skill_and_agent_run_with_no_node(python, shared_stage):
    skills, agent = examples("README.md")
    folder = shared_stage.write({"skills.py": skills, "agent.py": agent})
    no_node = {"PATH": str(python.parent)}

    runner = shared_stage.start([python, "-m", "skillmesh", "run", folder / "skills.py"], no_node)
    runner.wait_for("runner_started")

    printed = run(python, folder / "agent.py", env={**shared_stage.env, **no_node})
    assert printed == "{'in_stock': 12}\n"
    assert runner.stop() == 0


def test_a_type_checker_reads_the_installed_types(python, tmp_path):
    (tmp_path / "typed.py").write_text(TYPED)
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python, "typed.py"]
    report = subprocess.run(mypy, cwd=tmp_path, capture_output=True, text=True).stdout

    wrong = [line.split(":")[1] for line in report.splitlines() if ": error:" in line]
    assert wrong == ["9", "11"], report


@pytest.mark.parametrize("extra", ["langchain", "openai-agents", "pydantic-ai"])
def test_an_extra_is_named_when_missing_and_is_all_that_its_module_needs(
    extra, wheel, python, tmp_path
):
    load = ["-c", f"import skillmesh.{extra.replace('-', '_')}"]
    assert f"[{extra}]" in subprocess.run([python, *load], capture_output=True, text=True).stderr

    # uv installs these in a moment, where pip takes a minute.
    pins = ["--constraints", REPOSITORY / "python/requirements-dev.txt"]
    install = ["install", "--python", python, "--target", tmp_path, *pins, f"{wheel}[{extra}]"]
    run(sys.executable, "-m", "uv", "pip", *install)
    run(python, *load, cwd=tmp_path)
