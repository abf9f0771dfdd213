"""Tells the user's files from Python's, this package's and installed ones."""

from __future__ import annotations

import inspect
import os
import re
import sys
import sysconfig
from pathlib import Path

from .channel import Channel

PACKAGE = Path(__file__).parents[1]
STANDARD_LIBRARY = f"{sysconfig.get_path('stdlib')}{os.sep}"
INSTALLED = re.compile(r"/(site|dist)-packages(/|$)")

# The files through which the child comes to a skill's code.
MACHINERY = (
    f"{PACKAGE}{os.sep}",
    str(PACKAGE.with_name("start.py")),
    "<frozen importlib",
    *(f"{STANDARD_LIBRARY}{name}{os.sep}" for name in ("asyncio", "concurrent", "importlib")),
)


def is_machinery(path: str) -> bool:
    return path.startswith(MACHINERY)


def is_standard(path: str) -> bool:
    return path.startswith((STANDARD_LIBRARY, "<")) and not INSTALLED.search(path)


def is_users(path: str) -> bool:
    return not (is_machinery(path) or is_standard(path) or INSTALLED.search(path))


class LoadedFiles:
    """Tells a runner that watches for edits which of the user's files have been imported."""

    def __init__(self, channel: Channel, wanted: bool) -> None:
        self._channel = channel
        self._wanted = wanted
        self._reported: set[str] = set()
        self._modules = 0

    def report(self, stack: str = "") -> None:
        if not self._wanted or (len(sys.modules) == self._modules and not stack):
            return

        modules = list(sys.modules.copy().values())
        self._modules = len(modules)

        # A plain getattr would make a lazy module load.
        loaded = [inspect.getattr_static(module, "__file__", None) for module in modules]
        # A module that failed to load is named only in the traceback.
        files = {it for it in loaded if isinstance(it, str)} | {*re.findall('File "(.+?)"', stack)}

        fresh = list(filter(is_users, files - self._reported))
        self._reported |= files
        if fresh:
            self._channel.send({"op": "files", "files": fresh})
