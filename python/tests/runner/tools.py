import json
import os
import sys
import uuid
from pathlib import Path

import nats

from ..support.processes import eventually

SKILLS = Path(__file__).with_name("trial_skills.py")

# It lowers the limits that would take a test too long to reach. It also hides the optional aiohttp,
# which nats-py imports if it can, and which would double the time that a runner takes to start.
WITH_LIMITS = """
import importlib, json, runpy, sys
sys.modules["aiohttp"] = None
for name, value in json.loads(sys.argv.pop(1)).items():
    module, constant = name.split(".")
    module = importlib.import_module(f"skillmesh._runner.{module}")
    getattr(module, constant)
    setattr(module, constant, value)
runpy.run_module("skillmesh", run_name="__main__")
"""

# These pauses are for a real mesh's sake, and a test would only wait them out.
HURRIED = {
    "channel.HEARTBEAT_SECONDS": 0.1,
    "skill_file.RESTART_EVERY_SECONDS": 0,
    "skill_file.FIRST_PAUSE_SECONDS": 0.05,
}


def start_runner(stage, *arguments, env=None, limits=None, wait=True, as_typed=False):
    """Its PATH has nothing but Python, and so no node."""
    program = ["-m", "skillmesh"] if as_typed else ["-c", WITH_LIMITS, json.dumps(limits or {})]
    env = {"PATH": str(Path(sys.executable).parent), "TRIAL_KEY": "hush-hush-4711", **(env or {})}
    runner = stage.start([sys.executable, *program, "run", *arguments], env)

    if wait:
        runner.about = json.loads(runner.wait_for("runner_started"))
    return runner


def logged(runner, msg):
    lines = [json.loads(it) for it in runner.lines if it.startswith("{")]
    return [it for it in lines if it["msg"] == msg]


def code_of(answer):
    return "ok" if answer["ok"] else answer["error"]["code"]


def marks(file):
    """The lines that the skill `work` has written."""
    return file.read_text().split() if file.exists() else []


def until_served(mesh, skill="pid"):
    return eventually(lambda: (answer := mesh.invoke(skill, {})).ok and answer)


def is_alive(pid):
    """One that has ended counts as gone, even if nobody has collected it yet."""
    try:
        os.kill(pid, 0)
        return " Z " not in Path(f"/proc/{pid}/stat").read_text()
    except ProcessLookupError:
        return False
    except FileNotFoundError:
        return not Path("/proc").exists()


def request(skill, inputs=None, **fields):
    id = fields.pop("id", uuid.uuid4().hex)
    about = {"id": id, "call_id": id, "trace_id": id, "skill": skill, "version": "0.1.0"}
    return {**about, "input": inputs or {}, "timeout_ms": 20_000, "attempt": 1, **fields}


class StandIn:
    """Speaks to a runner as a router does, with plain nats-py."""

    def __init__(self, stage, runner=None):
        self._server = stage.server
        self._runner = runner

    async def __aenter__(self):
        self.nats = await nats.connect(self._server)
        self._reply = f"skill.result.default.{uuid.uuid4().hex}.1"
        self.messages = await self.nats.subscribe(self._reply)
        return self

    async def __aexit__(self, *_):
        await self.nats.close()

    async def send(self, body, reply=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        subject = f"skill.run.default.{self._runner.about['runner_id']}"
        await self.nats.publish(subject, data, reply or self._reply)

    async def next(self):
        return json.loads((await self.messages.next_msg(30)).data)

    async def ask(self, body):
        await self.send(body)
        return await self.next()

    async def results(self, count):
        """The next so many, by their ids, however they are batched."""
        results = {}
        while len(results) < count:
            body = await self.next()
            results.update({it["id"]: it for it in (body if isinstance(body, list) else [body])})
        return results
