import asyncio
from pathlib import Path

from ..support.processes import PATIENCE_SECONDS

SKILLS = Path(__file__).with_name("shop.skills.mjs")


async def runs_of(mesh, key):
    return (await mesh.invoke("runs")).data.get(key, 0)


async def until(condition):
    """Like `eventually`, for a condition that is async."""

    async def poll():
        while not (result := await condition()):
            await asyncio.sleep(0.025)
        return result

    return await asyncio.wait_for(poll(), PATIENCE_SECONDS)
