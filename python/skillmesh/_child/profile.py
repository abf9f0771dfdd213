"""Samples the stack of the thread that runs the skill, in the format of Chrome's DevTools."""

from __future__ import annotations

import base64
import gzip
import json
import sys
import threading
import time
import traceback
from pathlib import Path
from types import CodeType

# While the skill computes, Python lets another thread run about this often anyway.
INTERVAL_SECONDS = 0.005
ROOT, IDLE = 1, 2
RUNNER = str(Path(__file__).parents[2])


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


def _skills_stack() -> list[CodeType]:
    """From the outside in, without the runner's own frames. Empty between calls."""
    innermost = sys._current_frames()[threading.main_thread().ident or 0]
    codes = [frame.f_code for frame, _ in traceback.walk_stack(innermost)]
    return [code for code in reversed(codes) if not code.co_filename.startswith(RUNNER)]


def sample(duration_ms: float) -> dict[str, object]:
    """Samples by wall-clock time, so the profile also shows where a call waits."""
    tree = CallTree()
    samples: list[int] = []
    deltas: list[int] = []
    start = last = _now()

    while last - start < duration_ms * 1000:
        time.sleep(INTERVAL_SECONDS)
        stack, now = _skills_stack(), _now()
        samples.append(tree.node_of(stack) if stack else IDLE)
        deltas.append(now - last)
        last = now

    times = {"startTime": start, "endTime": last, "timeDeltas": deltas}
    text = json.dumps({"nodes": tree.nodes, "samples": samples, **times})
    return {
        "cpuprofile": base64.b64encode(gzip.compress(text.encode())).decode(),
        "busy_ms": sum(it for node, it in zip(samples, deltas) if node != IDLE) // 1000,
    }
