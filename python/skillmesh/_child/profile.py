"""Samples the stacks of all threads, in the format of Chrome's DevTools."""

from __future__ import annotations

import base64
import gzip
import json
import sys
import time
import traceback
from itertools import dropwhile
from types import CodeType, FrameType

from .files import is_machinery, is_standard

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

    def node_of(self, stack: list[CodeType]) -> int:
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


def _skills_stack(innermost: FrameType) -> list[CodeType]:
    """From the outside in, and from the first frame that is the skill's. Empty if it has none."""
    codes = [frame.f_code for frame, _ in traceback.walk_stack(innermost)]
    shown = [code for code in reversed(codes) if not is_machinery(code.co_filename)]
    return list(dropwhile(lambda code: is_standard(code.co_filename), shown))


def sample(duration_ms: float) -> dict[str, object]:
    """Samples by wall-clock time, so the profile also shows where a thread waits.

    The format has one timeline, so threads that work at the same time share each interval.
    """
    tree = CallTree()
    samples: list[int] = []
    deltas: list[int] = []
    start = last = _now()

    while last - start < duration_ms * 1000:
        time.sleep(INTERVAL_SECONDS)
        stacks = map(_skills_stack, sys._current_frames().values())
        nodes = [tree.node_of(stack) for stack in stacks if stack] or [IDLE]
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
