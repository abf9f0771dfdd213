"""The blocking client: the async one, run on the background loop."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from .._answer import Answer, Outcome
from . import background
from .client import Client, connect
from .manifest import Manifest
from .messages import (
    ContextOp,
    ContextOptions,
    CredentialLink,
    CredentialList,
    CredentialStatus,
    Decision,
    FindOptions,
    InvokeOptions,
    Job,
    JobOp,
    Lesson,
    Revoked,
    Shortlist,
    SkillPage,
    SkillSummary,
    User,
    Zone,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .._bus.settings import ConnectionOptions

Result = TypeVar("Result")
Work = Callable[[Client], Coroutine[object, object, Result]]


class SyncClient:
    """It has the methods of `Client`. Any thread may use it, and so may a forked process."""

    def __init__(self, mesh: Client) -> None:
        self._mesh = mesh

    def on_behalf_of(self, user: User) -> SyncClient:
        """A client whose every request is for this user. Its `close` leaves the connection open."""
        return SyncClient(self._mesh.on_behalf_of(user))

    def invoke(
        self, skill: str, input: object = None, **options: Unpack[InvokeOptions]
    ) -> Answer[Any]:
        """Calls a skill. With `async_`, it starts a job, and `data` is `{"job_id": ...}`."""
        return run_blocking(self, lambda mesh: mesh.invoke(skill, input, **options))

    def cancel(self, cancel_key: str) -> None:
        """Cancels the calls in flight that have this key. Their answers tell how they ended."""

        async def cancel(mesh: Client) -> None:
            mesh.cancel(cancel_key)

        run_blocking(self, cancel)

    def find(self, query: str, **options: Unpack[FindOptions]) -> Outcome[Shortlist]:
        """The few skills that fit a request, best first. It is empty if none fits."""
        return run_blocking(self, lambda mesh: mesh.find(query, **options))

    def feedback(
        self, decision_id: str, *, skill: str | None = None, helpful: bool | None = None
    ) -> Outcome[Lesson]:
        """Says which skill was right for a `find`, or with `helpful=False`, that it was not."""
        return run_blocking(
            self, lambda mesh: mesh.feedback(decision_id, skill=skill, helpful=helpful)
        )

    def list(
        self, *, tags: Sequence[str] | None = None, cursor: str | None = None
    ) -> Outcome[SkillPage]:
        """One page of skills. Pass its `cursor`, if it has one, to get the next."""
        return run_blocking(self, lambda mesh: mesh.list(tags=tags, cursor=cursor))

    def scope(self) -> Outcome[builtins.list[SkillSummary]]:
        """Every skill that can be called now. It is kept until the mesh says that it changed."""
        return run_blocking(self, Client.scope)

    def describe(self, skill: str, *, version: str | None = None) -> Outcome[Manifest]:
        return run_blocking(self, lambda mesh: mesh.describe(skill, version=version))

    def context(
        self, op: ContextOp, zone: Zone, **options: Unpack[ContextOptions]
    ) -> Outcome[dict[str, Any]]:
        """Gets, sets or ends one of this agent's zones, and gives the values that it then holds."""
        return run_blocking(self, lambda mesh: mesh.context(op, zone, **options))

    def job(self, op: JobOp, job_id: str, *, timeout_ms: float | None = None) -> Outcome[Job]:
        """`wait` returns when the job is done, or after `timeout_ms` with the job as it is."""
        return run_blocking(self, lambda mesh: mesh.job(op, job_id, timeout_ms=timeout_ms))

    def decision(self, approval_id: str, *, timeout_ms: float | None = None) -> Outcome[Decision]:
        """Returns when a person has decided on an approval, or it has expired."""
        return run_blocking(self, lambda mesh: mesh.decision(approval_id, timeout_ms=timeout_ms))

    @property
    def credentials(self) -> SyncCredentials:
        """Connects and revokes accounts at the upstreams that skills call."""
        return SyncCredentials(self)

    def close(self) -> None:
        """Waits for the calls in flight, then disconnects."""
        run_blocking(self, Client.close)

    def __enter__(self) -> SyncClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class SyncCredentials:
    def __init__(self, mesh: SyncClient) -> None:
        self._mesh = mesh

    def list(self) -> Outcome[CredentialList]:
        """Each credential of mesh.yaml that users connect, and whether this one has."""
        return run_blocking(self._mesh, lambda mesh: mesh.credentials.list())

    def link(self, credential: str) -> Outcome[CredentialLink]:
        """A URL at which this user, and no other, can connect an account."""
        return run_blocking(self._mesh, lambda mesh: mesh.credentials.link(credential))

    def set(self, credential: str, key: str) -> Outcome[CredentialStatus]:
        """Stores an API key. It is encrypted before it leaves this process."""
        return run_blocking(self._mesh, lambda mesh: mesh.credentials.set(credential, key))

    def revoke(self, credential: str) -> Outcome[Revoked]:
        return run_blocking(self._mesh, lambda mesh: mesh.credentials.revoke(credential))


def connect_sync(*, agent: str | None = None, **options: Unpack[ConnectionOptions]) -> SyncClient:
    """Like `connect`, for code that is not async."""
    return SyncClient(background.run_blocking(connect(agent=agent, **options)))


def as_async(mesh: Client | SyncClient) -> Client:
    """The async client behind either kind, for adapters that take both."""
    return mesh._mesh if isinstance(mesh, SyncClient) else mesh


def run_blocking(mesh: Client | SyncClient, work: Work[Result]) -> Result:
    """Does async work with either client, from code that cannot await."""
    client = as_async(mesh)
    # After a fork this connects, which the background loop could not wait for.
    client._sessions.current()
    return background.run_blocking(work(client))
