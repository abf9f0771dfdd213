"""What a test sees of the mesh that hosts shop.skills.mjs, without the client under test."""

import asyncio
import json
import threading
import uuid

import nats

from ..support.processes import PATIENCE_SECONDS, eventually


class Wire:
    """Plain NATS on a thread of its own, so that blocking tests and async ones can both use it."""

    def __init__(self, server):
        self.events = []
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._nats = self._run(nats.connect(server))
        self._run(self._nats.subscribe("skill.events.>", cb=self._note))

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _note(self, message):
        self.events.extend(json.loads(message.data))

    def request(self, subject, **body):
        sent = self._nats.request(subject, json.dumps(body).encode(), PATIENCE_SECONDS)
        return json.loads(self._run(sent).data)

    def catch_up(self):
        """A router's events keep their order, so after this call's, all earlier ones are here."""
        trace_id = uuid.uuid4().hex
        self.request("skill.invoke.marker", skill="get_order", trace_id=trace_id)
        eventually(lambda: any(it.get("trace_id") == trace_id for it in self.events))

    def close(self):
        self._run(self._nats.close())
        self._loop.call_soon_threadsafe(self._loop.stop)


class Shop:
    """One test's view of the shared mesh. It shows only what has happened since the test began."""

    def __init__(self, stage, wire):
        self.stage = stage
        self.server = stage.server
        # The mesh remembers approvals and keys by their input, so each test has its own order.
        self.order = f"A-{uuid.uuid4().hex[:8]}"
        self._wire = wire
        self._runs = stage.folder / "runs.jsonl"
        self._runs.write_text("")
        wire.catch_up()
        wire.events.clear()

    def runs(self, skill):
        """The input of each time that the skill's code ran."""
        runs = map(json.loads, self._runs.read_text().splitlines())
        return [it["input"] for it in runs if it["skill"] == skill]

    def events(self, type, **fields):
        """Those whose type starts so, as "call" or "route.decided", and that have these fields."""
        self._wire.catch_up()
        return [
            it
            for it in self._wire.events
            if it["type"].startswith(type)
            and it.get("agent") != "marker"
            and all(it.get(name) == value for name, value in fields.items())
        ]

    def pending(self):
        approvals = self._approval("list")["approvals"]
        return [it for it in approvals if self.order in json.dumps(it)]

    def approve(self, approval_id):
        self._approval("approve", approval_id=approval_id)

    def deny(self, approval_id, reason="Not this one."):
        self._approval("deny", approval_id=approval_id, reason=reason)

    def wait_until_expired(self, approval_id):
        eventually(lambda: self._approval("get", approval_id=approval_id)["state"] == "expired")

    def _approval(self, op, **fields):
        answer = self._wire.request("skill.approval.kim", op=op, **fields)
        assert answer["ok"], answer
        return answer["data"]
