import pytest
from langgraph.checkpoint.memory import InMemorySaver

from .tools import Chat, as_agent


@pytest.fixture
def build():
    """The two share all but their wiring, so only the tests of that are marked to run on both."""
    return as_agent


@pytest.fixture
def chat(build, mesh):
    def start(method="invoke", context=None, **options):
        return Chat(build(mesh, saver=InMemorySaver(), **options), method, context)

    return start
