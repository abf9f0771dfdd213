"""The options that an agent sends and the data that it gets. A test holds them to the schemas."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from .._answer import Answer

# Before Python 3.11 a TypedDict's keys are all required or all optional, so many come as a pair.


class _User(TypedDict):
    id: str


class User(_User, total=False):
    """The person for whom an agent acts. The mesh takes the agent's word for it."""

    groups: Sequence[str]


class InvokeOptions(TypedDict, total=False):
    version: str | None
    timeout_ms: int | None
    trace_id: str | None
    traceparent: str | None
    session_id: str | None
    task_id: str | None
    idempotency_key: str | None
    approval_id: str | None
    decision_id: str | None
    cancel_key: str | None
    dry_run: bool | None
    async_: bool | None


class FindOptions(TypedDict, total=False):
    top_k: int | None
    tags: Sequence[str] | None
    session_id: str | None
    trace_id: str | None


class ContextOptions(TypedDict, total=False):
    session_id: str | None
    task_id: str | None
    call_id: str | None
    values: Mapping[str, object] | None
    """The keys to set. None removes one."""
    expect: Mapping[str, object] | None
    """Set only if these keys hold these values."""


ContextOp = Literal["get", "set", "end"]
Zone = Literal["user", "task", "skill"]
JobOp = Literal["get", "wait", "cancel"]


class _Card(TypedDict):
    name: str
    description: str
    parameters: dict[str, Any]


class Card(_Card, total=False):
    use_when: list[str]
    not_for: list[str]
    call_first: list[str]
    guidance: str
    utterances: list[str]


class Candidate(TypedDict):
    name: str
    score: float
    card: Card


class _Shortlist(TypedDict):
    decision_id: str
    mode: Literal["keyword", "indexing", "hybrid"]
    skills: list[Candidate]


class Shortlist(_Shortlist, total=False):
    hint: str


class _Lesson(TypedDict):
    learned: bool


class Lesson(_Lesson, total=False):
    skill: str


class StagedVersion(TypedDict):
    version: str
    reason: str
    runners: int


class _SkillSummary(TypedDict):
    name: str
    version: str
    state: Literal["active", "deprecated", "disabled", "staged"]
    runners: int
    health: float
    owner: str
    description: str
    tags: list[str]


class SkillSummary(_SkillSummary, total=False):
    staged: list[StagedVersion]


class _SkillPage(TypedDict):
    skills: list[SkillSummary]


class SkillPage(_SkillPage, total=False):
    cursor: str


class _Job(TypedDict):
    job_id: str
    skill: str
    state: Literal["queued", "running", "waiting", "done"]
    created_at: str
    updated_at: str


class Job(_Job, total=False):
    waiting_for: str
    approval_id: str
    progress: dict[str, Any]
    result: Answer[Any]


class _Decision(TypedDict):
    approval_id: str
    state: Literal["pending", "approved", "denied", "spent", "expired", "withdrawn"]


class Decision(_Decision, total=False):
    approver: str
    reason: str


class _CredentialStatus(TypedDict):
    credential: str
    kind: Literal["oauth", "api_key", "client_credentials"]
    title: str
    connected: bool


class CredentialStatus(_CredentialStatus, total=False):
    granted_at: str


class CredentialList(TypedDict):
    credentials: list[CredentialStatus]


class CredentialLink(TypedDict):
    url: str
    expires_at: str


class _Revoked(TypedDict):
    revoked: int
    revoked_at_provider: int


class Revoked(_Revoked, total=False):
    more: bool
