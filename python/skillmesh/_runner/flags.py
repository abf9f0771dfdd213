"""The command line. `SKILLMESH_<FLAG>` stands in for each flag that is not given."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from .._bus.settings import ConnectionOptions, Tls
from .log import LEVELS
from .runner import Options

DEFAULT_CAPACITY = 1000

ON = ("1", "true", "yes", "on")
OFF = ("", "0", "false", "no", "off")

CONNECTION_FLAGS = (
    ("--server", "URL", "the NATS server (default: NATS_URL, or the local port 4222)"),
    ("--nkey", "FILE", 'a key from "skillmesh auth add"'),
    ("--creds", "FILE", "NATS credentials with a JWT"),
    ("--tls-ca", "FILE", "the authority that signed the server's certificate"),
    ("--tls-cert", "FILE", "a client certificate"),
    ("--tls-key", "FILE", "its key"),
)


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if text.strip().isdecimal() and least <= int(text) <= most:
            return int(text)
        raise argparse.ArgumentTypeError(f"expected a whole number from {least} to {most}")

    return parse


def _level(text: str) -> str:
    if text in LEVELS:
        return text
    raise argparse.ArgumentTypeError(f"expected one of {', '.join(LEVELS)}")


def _setting(flag: str) -> str:
    return os.environ.get(f"SKILLMESH_{flag[2:].upper().replace('-', '_')}", "")


def _parsers() -> tuple[argparse.ArgumentParser, argparse.ArgumentParser]:
    program = argparse.ArgumentParser("python -m skillmesh")
    commands = program.add_subparsers(dest="command", required=True, metavar="COMMAND")
    run = commands.add_parser(
        "run",
        help="host files of skills",
        description="Hosts the functions with @skill in these files, until it is told to stop.",
        epilog="SKILLMESH_<FLAG> stands in for a flag that is not given, as in SKILLMESH_CAPACITY.",
        allow_abbrev=False,
    )
    run.add_argument("files", nargs="+", metavar="FILE", help="a Python file of skills")
    run.add_argument(
        "--staged", action="store_true", help="register new versions without giving them traffic"
    )

    def add(
        flag: str,
        value: str,
        help: str,
        parse: Callable[[str], object] = str,
        default: object = None,
    ) -> None:
        # argparse parses a default that is text, so a bad variable is refused as a bad flag is.
        run.add_argument(
            flag, metavar=value, help=help, type=parse, default=_setting(flag) or default
        )

    capacity = _whole_number(1, 2**31)
    add(
        "--capacity",
        "CALLS",
        "the most calls in flight (default: 1000)",
        capacity,
        DEFAULT_CAPACITY,
    )
    add(
        "--metrics-port",
        "PORT",
        "serve /metrics, /healthz and /readyz here",
        _whole_number(0, 65_535),
    )
    add(
        "--metrics-host", "HOST", "the address for that port (default: 127.0.0.1)", str, "127.0.0.1"
    )
    add("--log-level", "LEVEL", "debug, info (the default), warn, error or silent", _level, "info")
    for flag, value, help in CONNECTION_FLAGS:
        add(flag, value, help)
    return program, run


def read_flags() -> tuple[Options, str]:
    """The options and the log level. Wrong usage ends the process with the code 2."""
    program, run = _parsers()
    flags = program.parse_args()

    staged = _setting("--staged").lower()
    if staged not in ON + OFF:
        run.error("SKILLMESH_STAGED must be true or false.")

    tls = Tls(ca=flags.tls_ca, cert=flags.tls_cert, key=flags.tls_key)
    connection = ConnectionOptions(
        server=flags.server,
        nkey=flags.nkey,
        creds=flags.creds,
        tls=tls if any(tls.values()) else None,
    )
    # A shell's patterns may name a file twice.
    files = {Path(it).resolve(): it for it in flags.files}

    options = Options(
        files=list(files.values()),
        connection=connection,
        capacity=flags.capacity,
        staged=flags.staged or staged in ON,
        metrics_host=flags.metrics_host or "127.0.0.1",
        metrics_port=flags.metrics_port,
    )
    return options, flags.log_level
