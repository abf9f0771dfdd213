"""probe.py as a decorated function. It and manifest.json must lie beside this file."""

import json
from pathlib import Path

import probe

from skillmesh import Context, skill

FIELDS = json.loads(Path(__file__).with_name("manifest.json").read_text())


def check(verdict=None):
    return verdict


def dry_run(action):
    return probe.dry_run({"action": action})


@skill(**FIELDS, setup=probe.setup, teardown=probe.teardown, check=check, dry_run=dry_run)
async def perform(action: str, ctx: Context, **inputs):
    return await probe.execute({"action": action, **inputs}, ctx.deps, ctx)
