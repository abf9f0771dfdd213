"""Answers the NATS service API (ADR-32), which `nats micro` speaks."""

from __future__ import annotations

from datetime import datetime, timezone
from functools import partial
from typing import TYPE_CHECKING

from .._json import Json, encode

if TYPE_CHECKING:
    from .._bus.link import Message
    from .channel import Channel
    from .hosting import Hosting

NAME = "skillmesh-runner"
DESCRIPTION = "Hosts skills. Call them through skill.invoke."
LONGEST_LIST_OF_SKILLS = 10_000


class Totals:
    """Of the requests that one channel has answered."""

    def __init__(self) -> None:
        self._requests = self._errors = 0
        self._seconds = 0.0
        self._last_error: object = ""

    def add(self, seconds: float, error: Json | None) -> None:
        self._requests += 1
        self._seconds += seconds
        if error:
            self._errors += 1
            self._last_error = error.get("code")

    def as_stats(self) -> Json:
        return {
            "num_requests": self._requests,
            "num_errors": self._errors,
            "last_error": self._last_error,
            "processing_time": round(self._seconds * 1e9),
            "average_processing_time": round(self._seconds * 1e9 / (self._requests or 1)),
        }


def _endpoint(channel: Channel) -> Json:
    skills = " ".join(sorted(channel.announcer.accepted))[:LONGEST_LIST_OF_SKILLS]
    about = {"name": channel.owner, "subject": channel.subject, "queue_group": ""}
    return {**about, "metadata": {"skills": skills}}


def serve_discovery(hosting: Hosting, version: str) -> None:
    bus, id = hosting.bus, hosting.runner_id
    started = datetime.now(timezone.utc).isoformat()

    def answer(verb: str, request: Message) -> None:
        channels = hosting.channels.values()
        body: Json = {"name": NAME, "id": id, "version": version, "metadata": {}}

        if verb == "INFO":
            body.update(description=DESCRIPTION, endpoints=[_endpoint(it) for it in channels])
        elif verb == "STATS":
            endpoints = [{**_endpoint(it), **it.totals.as_stats()} for it in channels]
            body.update(started=started, endpoints=endpoints)

        # Where identities are checked, only operators ask, and this is their inbox.
        if request.reply.startswith("_INBOX." if bus.checks_identity else "_INBOX"):
            body["type"] = f"io.nats.micro.v1.{verb.lower()}_response"
            bus.publish(request.reply, encode(body).encode())

    for verb in ("PING", "INFO", "STATS"):
        for scope in ("", f".{NAME}", f".{NAME}.{id}"):
            bus.subscribe(f"$SRV.{verb}{scope}", partial(answer, verb))
