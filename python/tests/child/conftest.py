import textwrap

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
