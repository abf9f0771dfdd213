import gc
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from skillmesh import connect_sync

from ..support.model import Model
from ..support.stage import Stage
from .shop import Shop, Wire

# Importing the frameworks makes so many objects that collecting at the default pace takes seconds.
gc.set_threshold(50_000)

# Set before any framework is imported, and inherited by the programs that the tests start.
# Left alone, the Agents SDK sends traces to OpenAI, and Pydantic AI checks for updates.
os.environ.update(
    OPENAI_AGENTS_DISABLE_TRACING="true",
    LANGSMITH_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    LANGCHAIN_TRACING="false",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
    PYDANTIC_AI_NO_BANNER="1",
    LOGFIRE_SEND_TO_LOGFIRE="false",
    OTEL_SDK_DISABLED="true",
    DO_NOT_TRACK="1",
    # A developer's proxy must not get the requests for the scripted model.
    no_proxy="127.0.0.1",
)


@pytest.fixture(autouse=True)
def model(monkeypatch):
    """The scripted model. It is also OpenAI's default address, so no test reaches the real one."""
    with closing(Model()) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_BASE", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", model.key)
        # The model needs no TLS, and each HTTP client would take 30 ms to load the certificates.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", os.devnull)
        yield model


@pytest.fixture(scope="session")
def shop_mesh(tmp_path_factory):
    with closing(Stage(tmp_path_factory.mktemp("shop"))) as stage:
        stage.router()
        stage.node_runner(shutil.copy(Path(__file__).with_name("shop.skills.mjs"), stage.folder))
        with closing(Wire(stage.server)) as wire:
            yield stage, wire


@pytest.fixture
def shop(shop_mesh, monkeypatch):
    """The mesh with the sample skills, which `connect()` finds by NATS_URL."""
    shop = Shop(*shop_mesh)
    monkeypatch.setenv("NATS_URL", shop.server)
    return shop


@pytest.fixture
def mesh(shop):
    with connect_sync(agent="support") as mesh:
        yield mesh
