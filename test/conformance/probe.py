"""The skill that the suite calls. probe.mjs is the same in JavaScript."""

import asyncio
import time
from pathlib import Path

from skillmesh import SkillError

setups = 0


def setup(config):
    global setups
    setups += 1
    return {**config, "setups": setups}


def teardown(deps):
    Path(deps["farewell_file"]).write_text(deps["secret"])


def check(inputs):
    return inputs.get("verdict")


def dry_run(inputs):
    return {"summary": f"Would {inputs['action']}."}


async def hang(port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        await reader.read()
    finally:
        writer.close()


def spin():
    until = time.time() + 0.02
    while time.time() < until:
        pass


async def execute(inputs, deps, ctx):
    action, value = inputs["action"], inputs.get("value")

    if action == "echo":
        return {"value": value, "debug": "not in the output schema"}
    if action == "raw":
        return value
    if action == "context":
        return {"value": [ctx.trace_id, ctx.idempotency_key]}
    if action == "deps":
        return {"value": [deps["secret"], deps["setups"]]}
    if action == "nest":
        return {"value": await ctx.ainvoke("probe", {"value": float("nan")})}
    if action == "fail":
        raise SkillError(**value) from RuntimeError("the hidden cause")
    if action == "crash":
        raise RuntimeError("boom\nthe second line")

    if action == "write":
        with open(inputs["file"], "a") as file:
            file.write("done\n")
    elif action == "count":
        ctx.metrics.increment("widgets", float(value))
    elif action == "log":
        ctx.log.warning(value, extra={"count": 3})
    elif action == "hang":
        await hang(inputs["port"])
    elif action == "hang_upstream":
        with ctx.usage.upstream():
            await hang(inputs["port"])
    elif action == "spend":
        for amounts in value:
            ctx.usage.add(**amounts)
        with ctx.usage.upstream():
            raise RuntimeError("The service is down.")
    elif action == "spin":
        spin()
    return {}
