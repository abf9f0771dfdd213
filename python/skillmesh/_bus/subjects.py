"""The subjects that agents and runners use. Callers pass only names that match `TOKEN`."""

from __future__ import annotations

import re
import secrets
from typing import Literal, get_args

TOKEN = re.compile(r"\A[A-Za-z0-9_-]{1,64}\Z")
"""Agents, owners and runners are named by one token of a subject."""

AgentVerb = Literal[
    "invoke", "find", "feedback", "list", "describe", "context", "job", "decision", "credential"
]

CHANGED = "skill.changed"


def agent(verb: AgentVerb, name: str | None) -> str:
    return f"skill.{verb}.{name}" if name else f"skill.{verb}"


def announce(owner: str) -> str:
    return f"skill.announce.{owner}"


def heartbeat(owner: str) -> str:
    return f"skill.heartbeat.{owner}"


def run(owner: str, runner_id: str) -> str:
    return f"skill.run.{owner}.{runner_id}"


def nested(owner: str, router_id: str) -> str:
    return f"skill.nested.{owner}.{router_id}"


def inbox_prefix(subject: str) -> str:
    """Where whoever may publish on this subject takes their answers."""
    _, verb, *names = subject.split(".")
    if not names:
        return "_INBOX"
    return f"_INBOX_{names[0]}" if verb in get_args(AgentVerb) else f"_INBOX:runner.{names[0]}"


def new_inbox(subject: str) -> str:
    """A reply subject for requests on this subject."""
    return f"{inbox_prefix(subject)}.{secrets.token_hex(11)}"
