from contextlib import closing

import pytest

from .support.stage import Stage


@pytest.fixture
def stage(tmp_path):
    """A server of this test's own, with no router."""
    with closing(Stage(tmp_path)) as stage:
        yield stage


@pytest.fixture(scope="module")
def shared_stage(tmp_path_factory):
    """A server and a router for all the tests of a file."""
    with closing(Stage(tmp_path_factory.mktemp("stage"))) as stage:
        stage.router()
        yield stage
