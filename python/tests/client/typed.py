"""What a user's type checker must make of the clients. mypy checks this, and nothing runs it."""

import asyncio
from typing import Any

from typing_extensions import assert_type

from skillmesh import Client, Context, MeshError, Shortlist, SyncClient


async def calls(mesh: Client, blocking: SyncClient, ctx: Context) -> None:
    for answer in (
        await asyncio.create_task(mesh.invoke("get_order")),
        blocking.invoke("get_order"),
        await ctx.ainvoke("get_order", {}),
    ):
        if answer.ok:
            assert_type(answer.data["state"], Any)
            assert_type(answer.trace_id, str)
        else:
            assert_type(answer.error, MeshError)
            await mesh.decision(answer.error.details["approval_id"])

    found = blocking.find("Where is my order?")
    if found.ok:
        assert_type(found.data, Shortlist)

    blocking.invoke("get_order", idempotency_kye="k")  # type: ignore[call-arg]
