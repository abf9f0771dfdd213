import secrets
from contextlib import closing

import pytest

from skillmesh import connect

from ..support.stage import Stage
from .shop import SKILLS


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """One mesh for all the tests that break nothing."""
    # The server drops a silent connection after 3 s, where that of `skillmesh dev` takes 6.
    with closing(Stage(tmp_path_factory.mktemp("shop"), 'ping_interval: "1s"')) as stage:
        (stage.folder / "secret.key").write_text(secrets.token_hex(32))
        stage.router(SKILLS, "--secret-key-file", "secret.key")
        yield stage


@pytest.fixture
async def mesh(shop):
    async with connect(server=shop.server, agent="support") as mesh:
        yield mesh


@pytest.fixture
def key():
    """Tells this test's runs from the others'."""
    return secrets.token_hex(8)
