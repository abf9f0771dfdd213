"""A Python agent. For each load on stdin, it does what `src/load.ts` does and prints the times."""

import asyncio
import itertools
import json
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from time import perf_counter
from typing import TypedDict

Message = dict[str, object]
Call = Callable[[Message], Awaitable[object]]


class Load(TypedDict):
    inFlight: int
    seconds: float
    message: Message


ids = itertools.count(1_000_000_000)


@asynccontextmanager
async def mesh(server: str) -> AsyncIterator[Call]:
    from skillmesh import connect

    async with connect(server=server, agent="bench") as client:

        async def call(message: Message) -> object:
            answer = await client.invoke("echo", message)
            return answer.data if answer.ok else answer.error

        yield call


@asynccontextmanager
async def fastmcp(server: str) -> AsyncIterator[Call]:
    from fastmcp import Client

    async with Client(server) as client:

        async def call(message: Message) -> object:
            # Unlike `call_tool`, this does not go on to build an object from the result.
            return (await client.call_tool_mcp("echo", message)).structured_content

        yield call


async def apply_load(call: Call, load: Load) -> dict[str, object]:
    latencies: list[float] = []
    start = perf_counter()
    end = start + load["seconds"]

    async def keep_calling() -> None:
        now = perf_counter()
        while True:
            sent_at, message = now, {**load["message"], "id": next(ids)}
            if (answer := await call(message)) != message:
                raise RuntimeError(f"Call {message['id']} got a wrong answer: {answer}")

            now = perf_counter()
            latencies.append((now - sent_at) * 1000)
            if now >= end:
                return

    await asyncio.gather(*(keep_calling() for _ in range(load["inFlight"])))
    return {"latencies": latencies, "seconds": perf_counter() - start}


async def main(client: str, server: str) -> None:
    async with {"mesh": mesh, "fastmcp": fastmcp}[client](server) as call:
        while line := await asyncio.to_thread(sys.stdin.readline):
            print(json.dumps(await apply_load(call, json.loads(line))), flush=True)


asyncio.run(main(*sys.argv[1:]))
