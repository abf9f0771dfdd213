"""The keywords of `@skill`. `docs/manifest.md` says what the manifest's fields mean."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypedDict


class DateWindow(TypedDict, total=False):
    past_days: int
    future_days: int


class InputRule(TypedDict, total=False):
    truncate: int
    cap: float
    date_window: DateWindow
    allow: Sequence[str | float]
    allow_domains: Sequence[str]


class Example(TypedDict, total=False):
    name: str
    input: Mapping[str, object]
    on_behalf_of: Mapping[str, object]
    context: Mapping[Literal["user", "task"], Mapping[str, object]]
    output: object
    error: str
    dry_run: bool


class Retry(TypedDict, total=False):
    max_attempts: int
    backoff: Literal["exponential", "linear"]


class Breaker(TypedDict, total=False):
    failures: int
    timeouts: int
    open_ms: int


class RateLimit(TypedDict, total=False):
    per_second: float
    per_team: bool


class Isolation(TypedDict, total=False):
    memory_mb: int
    processes: int


class TaskKeys(TypedDict, total=False):
    reads: Sequence[str]
    writes: Sequence[str]


class Slo(TypedDict, total=False):
    p95_ms: float
    success_rate: float


class ManifestFields(TypedDict, total=False):
    name: str
    description: str
    version: str
    title: str
    owner: str
    tags: Sequence[str]
    layer: Literal["foundation", "domain", "composite"]
    category: Literal["atomic", "perception", "operation", "reasoning", "composite"]
    use_when: Sequence[str]
    not_for: Sequence[str]
    utterances: Sequence[str]
    guidance: str
    priority: int
    call_first: Sequence[str]
    input_schema: Mapping[str, object]
    input_rules: Mapping[str, InputRule]
    bind: Mapping[str, str]
    examples: Sequence[Example]
    output_schema: Mapping[str, object]
    external_schemas: bool
    errors: Sequence[str]
    timeout_ms: int
    read_only: bool
    idempotent: bool
    confirm: bool | str
    confirm_ttl_ms: int
    async_: bool
    retry: Retry
    breaker: Literal[False] | Breaker
    fallback: str
    max_concurrency: int
    cache_ttl_ms: int
    rate_limit: RateLimit
    isolation: bool | Isolation
    calls: Sequence[str]
    context: TaskKeys
    allow: Sequence[str]
    config: Mapping[str, object]
    metrics: Mapping[str, str]
    slo: Slo
    capture: bool | Literal["input", "output"]
    audit: Literal["none", "summary", "full"]


class Functions(TypedDict, total=False):
    setup: Callable[..., object]
    teardown: Callable[..., object]
    check: Callable[..., object]
    dry_run: Callable[..., object]
    compensate: Callable[..., object]


class Keywords(ManifestFields, Functions, total=False):
    extensions: Mapping[str, object]
    """Fields of your own. Their names start with `x-`."""


# The manifest's other fields, each with the reason why a function cannot have it.
REFUSED = {
    "endpoint": "it is for an HTTP service in place of code",
    "credential": "only an HTTP skill can have one",
    "workflow": "it is for steps in place of code",
    "agent_skill": "a runner writes it for an Agent Skill",
    "parses_input": "@skill writes it",
    "$schema": "it is for editors of manifest files",
}
