"""Serves one skill to its runner, a call at a time."""

from __future__ import annotations

import re
import sys
import sysconfig
import traceback
from pathlib import Path

from .. import SkillError
from .._json import NOT_JSON, Json
from .channel import Channel
from .context import CallContext, RunnerLog
from .skill import Skill, failure

INSTALLED = (
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
    str(Path(__file__).parent.parent),
)


class LoadedFiles:
    """Tells a runner that watches for edits which of the user's files the skill has imported."""

    def __init__(self, channel: Channel, wanted: bool) -> None:
        self._channel = channel
        self._wanted = wanted
        self._reported: set[str] = set()

    def report(self, stack: str = "") -> None:
        if not self._wanted:
            return

        loaded = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
        # A module that failed to load is named only in the traceback.
        files = {it for it in loaded if isinstance(it, str)} | set(
            re.findall('File "(.+?)"', stack)
        )

        fresh = [it for it in files - self._reported if not it.startswith(INSTALLED)]
        self._reported |= files
        if fresh:
            self._channel.send({"op": "files", "files": fresh})


def _answer(channel: Channel, request: Json, result: Json) -> None:
    try:
        channel.send({"id": request["id"], **result})
    except NOT_JSON as error:
        refusal = SkillError("OUTPUT_INVALID", f"The skill's output is not JSON: {error}.")
        channel.send({"id": request["id"], **failure(refusal)})


def main() -> None:
    channel = Channel()
    start = channel.receive()
    if start is None:
        return

    log = RunnerLog(channel, start["log_level"])
    files = LoadedFiles(channel, bool(start["report_files"]))

    try:
        skill = Skill(str(start["name"]), Path(str(start["file"])), start["config"])
    except Exception as error:
        stack = traceback.format_exc().rstrip()
        files.report(stack)
        channel.send(
            {"op": "failed", "message": f"{type(error).__name__}: {error}", "stack": stack}
        )
        return

    files.report()
    channel.send({"op": "ready"})

    while request := channel.receive():
        log.call = {"trace_id": request["trace_id"], "call_id": request["call_id"]}
        ctx = CallContext(channel, request)
        result = ctx.sealed(skill.run(request, ctx, channel.aborts[request["id"]]))
        del channel.aborts[request["id"]]
        log.call = {}

        files.report()
        _answer(channel, request, result)

    skill.close()
