"""Ways to run, save and resume an agent."""

import pytest
from agents import (
    Agent,
    OpenAIProvider,
    RunConfig,
    Runner,
    RunState,
)
from openai import AsyncOpenAI

from skillmesh.openai_agents import approval_of, with_skills

ORDERS = "Where is my order?"
SUPPORT = Agent(name="Support", model="scripted")


def runner(api="responses", streamed=False):
    """Runs an agent on a client of its own, since OpenAI's is bound to an event loop."""

    async def run(agent, input, config=None, **options):
        async with AsyncOpenAI() as client:
            provider = OpenAIProvider(openai_client=client, use_responses=api == "responses")
            options["run_config"] = RunConfig(model_provider=provider, **(config or {}))
            if not streamed:
                return await Runner.run(agent, input, **options)

            result = Runner.run_streamed(agent, input, **options)
            async for _ in result.stream_events():
                pass
            return result

    return run


run = runner()
in_every_loop = pytest.mark.parametrize(
    "run",
    [
        pytest.param(runner(api, streamed), id=api + "-streamed" * streamed)
        for api in ("responses", "chat")
        for streamed in (False, True)
    ],
)


async def ask(mesh, request=ORDERS, agent=SUPPORT, run=run, **options):
    return await run(await with_skills(agent, mesh, request, **options), request)


async def restored(mesh, result, agent=SUPPORT, **options):
    """The agent and the state, from nothing but the saved text."""
    saved = result.to_state().to_string()
    agent = await with_skills(agent, mesh, saved=saved, **options)
    return agent, await RunState.from_string(agent, saved)


async def resume(mesh, result, run=run, always=False, **options):
    agent, state = await restored(mesh, result, **options)
    for interruption in state.get_interruptions():
        state.approve(interruption, always_approve=always)
    return await run(agent, state)


def approval_id(result):
    [interruption] = result.interruptions
    return approval_of(interruption)["approval_id"]
