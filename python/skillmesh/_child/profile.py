"""Samples the stacks of all threads, in the format of Chrome's DevTools."""

from __future__ import annotations

import asyncio
import base64
import gzip
import json
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from types import CodeType, CoroutineType

from .files import is_machinery, is_standard, is_users
from .loop import origin_of

# From the outside in.
Stack = list[CodeType]

# While the skill computes, Python lets another thread run about this often anyway.
INTERVAL_SECONDS = 0.005
ROOT, IDLE = 1, 2


def _now() -> int:
    return time.monotonic_ns() // 1000


class CallTree:
    def __init__(self) -> None:
        self.nodes: list[dict[str, object]] = []
        self._children: dict[int, list[int]] = {}
        self._ids: dict[tuple[int, CodeType], int] = {}

        self._add(None, "(root)")
        self._add(ROOT, "(idle)")

    def node_of(self, stack: Stack) -> int:
        node = ROOT
        for code in stack:
            if (node, code) not in self._ids:
                where = code.co_filename, code.co_firstlineno
                self._ids[node, code] = self._add(node, code.co_name, *where)
            node = self._ids[node, code]
        return node

    def _add(self, parent: int | None, name: str, url: str = "", line: int = 0) -> int:
        node = len(self.nodes) + 1
        place = {"url": url, "scriptId": "0", "lineNumber": line - 1, "columnNumber": 0}
        frame = {"functionName": name, **place}

        self._children[node] = []
        self.nodes.append({"id": node, "callFrame": frame, "children": self._children[node]})
        if parent:
            self._children[parent].append(node)
        return node


def _thread_stacks() -> Iterator[Stack]:
    for innermost in sys._current_frames().values():
        stack = [frame.f_code for frame, _ in traceback.walk_stack(innermost)]
        files = {code.co_filename for code in stack}

        # A library's own thread, such as a driver's heartbeat, would make every sample busy.
        if any(is_machinery(it) or is_users(it) for it in files):
            yield stack[::-1]


def _awaiting_stacks(loop: asyncio.AbstractEventLoop) -> Iterator[Stack]:
    for task in asyncio.all_tasks(loop):
        stack: Stack = []
        awaited: object = task.get_coro() if origin_of(task).call else None

        while isinstance(awaited, CoroutineType):
            stack.append(awaited.cr_code)
            awaited = awaited.cr_await
        yield stack


def _skills_parts(stacks: Iterable[Stack]) -> list[Stack]:
    """Each stack from its first frame that is a skill's. One with no such frame is left out."""
    shown = ([code for code in stack if not is_machinery(code.co_filename)] for stack in stacks)
    parts = (list(dropwhile(lambda code: is_standard(code.co_filename), it)) for it in shown)
    return list(filter(None, parts))


def sample(duration_ms: float, loop: asyncio.AbstractEventLoop) -> dict[str, object]:
    """Samples by wall-clock time, so the profile also shows where a call waits.

    The format has one timeline, so threads that work at the same time share each interval. Calls
    that await something count only while no thread works, since they would drown that work.
    """
    tree = CallTree()
    samples: list[int] = []
    deltas: list[int] = []
    start = last = _now()

    while last - start < duration_ms * 1000:
        time.sleep(INTERVAL_SECONDS)
        stacks = _skills_parts(_thread_stacks()) or _skills_parts(_awaiting_stacks(loop))
        nodes = [tree.node_of(stack) for stack in stacks] or [IDLE]
        now = _now()

        samples += nodes
        deltas += [(now - last) // len(nodes)] * len(nodes)
        last = now

    times = {"startTime": start, "endTime": last, "timeDeltas": deltas}
    text = json.dumps({"nodes": tree.nodes, "samples": samples, **times})
    return {
        "cpuprofile": base64.b64encode(gzip.compress(text.encode())).decode(),
        "busy_ms": sum(it for node, it in zip(samples, deltas) if node != IDLE) // 1000,
    }
