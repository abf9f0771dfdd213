"""Plays one scenario of test/vectors/client, whose README explains the steps."""

import asyncio
import json
import math
import time
import uuid
from decimal import Decimal
from operator import attrgetter

from skillmesh import connect
from skillmesh._json import encode


def parse(text):
    return json.loads(text, parse_float=Decimal)


class Play:
    def __init__(self, nats, mesh, suffix):
        self.nats, self.mesh, self.suffix = nats, mesh, suffix
        self.unexpected = asyncio.Queue()
        self.names, self.calls, self.replies = {}, {}, {}
        self.router = None

    async def take(self, step):
        if "call" in step:
            await self.call(step)
        elif "sends" in step:
            await self.sends(step)
        elif "gives" in step or "fails" in step:
            await self.returns(step)
        elif "give_up" in step:
            self.calls[step["give_up"]][0].cancel()
        elif "router" in step:
            await self.switch_router(step["router"])
        elif "publish" in step:
            await self.nats.publish(step["publish"])
        elif "reply" in step:
            subject = self.replies[step.get("to", "last")]
            await self.nats.publish(subject, encode(self.filled(step["reply"])).encode())
        else:
            await asyncio.sleep(step["quiet_ms"] / 1000)
            assert self.unexpected.empty()

    async def call(self, step):
        client = self.mesh.on_behalf_of(step["user"]) if "user" in step else self.mesh
        options = self.filled(step.get("options", {}))
        if "async" in options:
            options["async_"] = options.pop("async")

        started_at = time.monotonic()
        work = attrgetter(step["call"])(client)(*self.filled(step["args"]), **options)
        if step["call"] != "cancel":
            self.calls[step.get("as", "last")] = asyncio.create_task(work), started_at
            await asyncio.sleep(0)

    async def sends(self, step):
        message, body = await asyncio.wait_for(self.unexpected.get(), 30)

        assert message.subject == f"skill.{step['sends']}{self.suffix}"
        assert body == self.filled(step["body"], body)
        for text in step.get("text_has", []):
            assert text in message.data.decode()

        if message.reply:
            self.replies["last"] = self.replies[step.get("as", "last")] = message.reply
            self.names["$reply"] = message.reply

    async def returns(self, step):
        task, started_at = self.calls[step.get("of", "last")]
        outcome = await asyncio.wait_for(task, 30)

        if "fails" in step:
            assert not outcome.ok
            assert {name: getattr(outcome.error, name) for name in step["fails"]} == step["fails"]
        else:
            assert parse(encode(outcome)) == self.filled(step["gives"])
        assert (time.monotonic() - started_at) * 1000 >= step.get("not_before_ms", 0)

    async def switch_router(self, state):
        async def hear(message):
            if message.subject != "skill.changed":
                parsed = parse(message.data)
                for body in parsed if isinstance(parsed, list) else [parsed]:
                    self.unexpected.put_nowait((message, body))

        if state == "up":
            self.router = await self.nats.subscribe(f"skill.*{self.suffix}", cb=hear)
        else:
            await self.router.unsubscribe()
        await self.catch_up()

    async def catch_up(self):
        # The first ping of nats-py can overtake what it has queued.
        await self.nats.flush()
        await self.nats.flush()

    def filled(self, pattern, actual=None):
        """The pattern with its placeholders replaced: by `actual`, where that fits."""
        if pattern == "$any":
            return actual
        if pattern == "$nan":
            return math.nan

        if isinstance(pattern, str) and pattern.startswith("$"):
            if actual not in self.names.values():
                self.names.setdefault(pattern, actual)
            return self.names.get(pattern, pattern)

        if isinstance(pattern, list):
            return [self.filled(it) for it in pattern]
        if not isinstance(pattern, dict):
            return pattern

        if "$letters" in pattern:
            return "x" * pattern["$letters"]
        if "$between" in pattern:
            low, high = pattern["$between"]
            return actual if actual is not None and low <= actual <= high else pattern
        return {key: self.filled(it, (actual or {}).get(key)) for key, it in pattern.items()}


async def play(server, nats, scenario):
    agent = scenario.get("agent", uuid.uuid4().hex)
    mesh = await connect(server=server, agent=agent)
    play = Play(nats, mesh, f".{agent}" if agent else "")

    for step in [{"router": "up"}, *scenario["steps"]]:
        await play.take(step)

    await mesh.close()
    await play.catch_up()
    assert play.unexpected.empty()
