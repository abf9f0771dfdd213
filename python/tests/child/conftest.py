import shutil
import textwrap
from pathlib import Path

import pytest

from .parent import Parent


@pytest.fixture
def spawn(tmp_path):
    """Writes the files, given as `{name: text}`, and starts a child in their folder."""
    parents = []

    def spawn(files, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))

        parents.append(Parent(tmp_path, **options))
        return parents[-1]

    yield spawn
    for parent in parents:
        parent.kill()


@pytest.fixture(scope="package")
def tools(tmp_path_factory):
    """One child with all of tools.py. That it lives through every test is part of each."""
    folder = tmp_path_factory.mktemp("tools")
    shutil.copy(Path(__file__).with_name("tools.py"), folder)
    # Ten seconds are too long for a test to wait.
    program = "from skillmesh._child import calls, host; calls.STUCK_SECONDS = 0.2; host.main()"

    parent = Parent(folder, ["-c", program])
    try:
        yield parent.host("tools.py")
    finally:
        parent.kill()


@pytest.fixture
def gate(request, tools):
    """The input that names a gate of this test's own. It is open once the test has ended."""
    inputs = {"gate": request.node.name}
    yield inputs
    tools.data("open_gate", inputs)
