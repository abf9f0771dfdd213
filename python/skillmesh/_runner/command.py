"""The process of `python -m skillmesh run`: its signals, its stray errors and its exit code."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import time
import traceback
from pathlib import Path

from .._errors import SetupError
from .flags import read_flags
from .log import Log, Stderr
from .privacy import Privacy
from .runner import Options, Runner

FAILED = 1

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# One Ctrl-C can arrive twice: from the terminal, and passed on by a launcher.
DUPLICATE_SIGNAL_SECONDS = 1


class StrayErrors(logging.Handler):
    """Turns what asyncio and the libraries log into lines of the runner's log."""

    def __init__(self, log: Log) -> None:
        super().__init__(logging.ERROR)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        # asyncio goes on to quote the arguments of a callback, which may hold a call's input.
        message = record.getMessage().partition("(")[0].partition("\n")[0]
        stack = "".join(traceback.format_exception(*record.exc_info)) if record.exc_info else ""
        self._log.error("stray_error", err={"message": message, "stack": stack})


def _check_files(paths: list[str]) -> None:
    for path in paths:
        if not Path(path).exists():
            raise SetupError(f"{path} does not exist.")
        if not Path(path).is_file() or not path.endswith(".py"):
            raise SetupError(f'{path} is not a Python file. "skillmesh runner" hosts other skills.')


async def _serve(options: Options, log: Log, privacy: Privacy, stderr: Stderr) -> None:
    runner = Runner(options, log, privacy)
    first_at: float | None = None

    def on_signal() -> None:
        nonlocal first_at
        first_at = first_at or time.monotonic()

        if time.monotonic() - first_at > DUPLICATE_SIGNAL_SECONDS:
            # Each child's watchdog ends it.
            stderr.flush()
            os._exit(FAILED)
        runner.stop()

    for it in STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(it, on_signal)
    await runner.run()


def main() -> int:
    options, level = read_flags()
    # It is for routers. Here, skills and their settings would find it.
    os.environ.pop("SKILLMESH_SECRET_KEY", None)

    stderr, privacy = Stderr(), Privacy()
    log = Log(level, stderr.write)
    logging.getLogger().addHandler(StrayErrors(log.child(privacy.mask)))

    try:
        _check_files(options.files)
        asyncio.run(_serve(options, log, privacy, stderr))
    except SetupError as error:
        stderr.write(f"{privacy.mask(str(error))}\n")
        return FAILED
    finally:
        stderr.flush()
    return 0
