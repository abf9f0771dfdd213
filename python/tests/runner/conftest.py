from contextlib import closing

import pytest

from skillmesh import connect_sync

from ..support.stage import Stage


@pytest.fixture(scope="package")
def shared_stage(tmp_path_factory):
    """One server and router for the whole folder, so a test stops the runners that it starts."""
    with closing(Stage(tmp_path_factory.mktemp("stage"))) as stage:
        stage.router()
        yield stage


@pytest.fixture(scope="package")
def mesh(shared_stage):
    with connect_sync(agent="tester", server=shared_stage.server) as mesh:
        yield mesh
