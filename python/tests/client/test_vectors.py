import asyncio
from contextlib import closing

import nats
import pytest

from skillmesh import SetupError, connect_sync

from ..support.stage import REPOSITORY, Stage
from .scenario import parse, play

VECTORS = REPOSITORY / "test/vectors/client"

NAMES = parse((VECTORS / "names.json").read_bytes())
SCENARIOS = {
    scenario["name"]: scenario
    for file in ("requests.json", "resending.json")
    for scenario in parse((VECTORS / file).read_bytes())
}

# TypeScript has no way to cancel an await, so this one is not shared.
SCENARIOS["a cancelled await is not echoed or sent again"] = {
    "steps": [
        {"call": "invoke", "args": ["pay"]},
        {"sends": "invoke", "body": "$any"},
        {"give_up": "last"},
        {"reply": {"working": True, "sign": 1}},
        {"quiet_ms": 5000},
    ]
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    config = (VECTORS / "nats.conf").read_text()
    with closing(Stage(tmp_path_factory.mktemp("stage"), config)) as stage:
        yield stage.server


@pytest.fixture(scope="module")
def errors(server):
    """What each scenario raised. Many wait for real timeouts, so all are played at once."""

    async def play_all():
        async with await nats.connect(server) as wire:
            plays = [play(server, wire, it) for it in SCENARIOS.values()]
            return await asyncio.gather(*plays, return_exceptions=True)

    return dict(zip(SCENARIOS, asyncio.run(play_all())))


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(errors, name):
    if errors[name]:
        raise errors[name]


@pytest.mark.parametrize("agent", NAMES["agents"])
def test_an_agent_may_have_this_name(server, agent):
    with connect_sync(server=server, agent=agent) as mesh:
        assert "No router is running" in mesh.list().error.message


@pytest.mark.parametrize("agent", NAMES["not_agents"])
def test_no_agent_may_have_this_name(server, agent):
    with pytest.raises(SetupError, match="An agent's name is"):
        connect_sync(server=server, agent=agent)


@pytest.mark.parametrize("user", NAMES["not_users"])
def test_this_is_no_user(server, user):
    with connect_sync(server=server) as mesh, pytest.raises(SetupError, match="needs a user"):
        mesh.on_behalf_of(user)
