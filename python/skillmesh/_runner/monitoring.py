"""Serves /metrics, /healthz and /readyz, from threads of its own."""

from __future__ import annotations

import socket
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import TYPE_CHECKING

from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from .._errors import SetupError

if TYPE_CHECKING:
    from .skill import Skill

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
SILENT_CLIENT_SECONDS = 10


class SkillCounters(Collector):
    def __init__(self, skills: list[Skill]) -> None:
        self._skills = skills

    def collect(self) -> Iterator[CounterMetricFamily]:
        helps: dict[str, str] = {}
        totals: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))

        # A router has checked the names in an accepted manifest. A skill's versions add up.
        for skill in (it for it in self._skills if it.was_accepted):
            for declared, help in skill.metrics.items():
                name = f"skill_custom_{declared.removesuffix('_total')}_total"
                helps.setdefault(name, str(help))
                totals[name][skill.name] += skill.counts[declared]

        for name, help in helps.items():
            counter = CounterMetricFamily(name, help, labels=["skill_name"])
            for skill_name, total in totals[name].items():
                counter.add_metric([skill_name], total)
            yield counter


def serve_monitoring(
    host: str, port: int, skills: list[Skill], is_ready: Callable[[], bool]
) -> str:
    """Returns its URL. It serves until the process ends."""

    def respond(path: str) -> tuple[int, bytes]:
        if path == "/metrics":
            return 200, generate_latest()
        if path == "/healthz":
            return 200, b"ok\n"
        if path == "/readyz":
            return (200, b"ready\n") if is_ready() else (503, b"not ready\n")
        return 404, b"Try /metrics, /healthz or /readyz.\n"

    class Handler(BaseHTTPRequestHandler):
        timeout = SILENT_CLIENT_SECONDS

        def do_GET(self) -> None:
            status, body = respond(self.path.partition("?")[0])
            self.send_response(status)
            self.send_header("content-type", CONTENT_TYPE)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, format: str, *args: object) -> None:
            """The log holds only JSON Lines."""

    class Server(ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        allow_reuse_address = daemon_threads = True

        def handle_error(self, request: object, client_address: object) -> None:
            """A client that hangs up is no fault of the runner's."""

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise SetupError(
            f"Cannot serve metrics ({error}). Choose another --metrics-port."
        ) from None

    REGISTRY.register(SkillCounters(skills))
    threading.Thread(target=server.serve_forever, daemon=True).start()

    shown = f"[{host}]" if ":" in host else host
    return f"http://{shown}:{server.server_address[1]}"
