"""The async client."""

from __future__ import annotations

import asyncio
import builtins
from collections.abc import Coroutine, Generator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from .._answer import Answer, Outcome, as_answer
from .._bus import failures, subjects
from .._bus.requests import TIMEOUT_MS
from .._errors import SetupError
from .._json import NOT_JSON, Json, decode, encode
from . import background
from .credentials import Credentials
from .manifest import Manifest
from .messages import (
    ContextOp,
    ContextOptions,
    Decision,
    FindOptions,
    InvokeOptions,
    Job,
    JobOp,
    Lesson,
    Shortlist,
    SkillPage,
    SkillSummary,
    User,
    Zone,
)
from .open_call import Request, request_of
from .session import Sessions
from .waiting import wait_until

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .._bus.settings import ConnectionOptions

# A router may have to ask a provider twice before it answers.
CREDENTIAL_TIMEOUT_MS = 30_000

Result = TypeVar("Result")


class Client:
    """No method raises for a coded failure: look at `ok`. An option that is None is left out.

    Any event loop may use it, and so may a forked process.
    """

    def __init__(self, sessions: Sessions, user: User | None = None) -> None:
        self._sessions = sessions
        self._user = user

    def on_behalf_of(self, user: User) -> Client:
        """A client whose every request is for this user. Its `close` leaves the connection open."""
        return Client(self._sessions, _checked_user(user))

    # `invoke` and `context` are not `async def`, which would read their values only when awaited.
    # A loop that starts a task for each change to one dict would then send the last many times.

    def invoke(
        self, skill: str, input: object = None, **options: Unpack[InvokeOptions]
    ) -> Coroutine[Any, Any, Answer[Any]]:
        """Calls a skill. With `async_`, it starts a job, and `data` is `{"job_id": ...}`."""
        _refuse_unknown(options, InvokeOptions.__annotations__)

        fields = {"skill": skill, **self._body({"input": input, **options})}
        if "async_" in fields:
            fields["async"] = fields.pop("async_")
        try:
            return self._invoke(request_of(fields, self._user))
        except NOT_JSON as error:
            return _ready(failures.not_json("The input", error))

    def cancel(self, cancel_key: str) -> None:
        """Cancels the calls in flight that have this key. Their answers tell how they ended."""
        if not isinstance(cancel_key, str):
            raise TypeError(f"A cancel_key is text, not {type(cancel_key).__name__}.")
        background.do(partial(self._sessions.current().invoker.cancel, cancel_key, self._user))

    async def find(self, query: str, **options: Unpack[FindOptions]) -> Outcome[Shortlist]:
        """The few skills that fit a request, best first. It is empty if none fits."""
        _refuse_unknown(options, FindOptions.__annotations__)
        return await self._ask("find", {"query": query, **options})

    async def feedback(
        self, decision_id: str, *, skill: str | None = None, helpful: bool | None = None
    ) -> Outcome[Lesson]:
        """Says which skill was right for a `find`, or with `helpful=False`, that it was not."""
        verdict = {"decision_id": decision_id, "skill": skill, "helpful": helpful}
        return await self._ask("feedback", verdict)

    async def list(
        self, *, tags: Sequence[str] | None = None, cursor: str | None = None
    ) -> Outcome[SkillPage]:
        """One page of skills. Pass its `cursor`, if it has one, to get the next."""
        return await self._ask("list", {"tags": tags, "cursor": cursor})

    async def scope(self) -> Outcome[builtins.list[SkillSummary]]:
        """Every skill that can be called now. It is kept until the mesh says that it changed."""
        session = self._sessions.current()

        async def cached() -> Outcome[builtins.list[SkillSummary]]:
            return await session.scopes.of(self._user, lambda cursor: self.list(cursor=cursor))

        return await background.run(cached())

    async def describe(self, skill: str, *, version: str | None = None) -> Outcome[Manifest]:
        return await self._ask("describe", {"skill": skill, "version": version})

    def context(
        self, op: ContextOp, zone: Zone, **options: Unpack[ContextOptions]
    ) -> Coroutine[Any, Any, Outcome[dict[str, Any]]]:
        """Gets, sets or ends one of this agent's zones, and gives the values that it then holds."""
        _refuse_unknown(options, ContextOptions.__annotations__)
        try:
            return self._context(decode(encode({"op": op, "zone": zone, **options})))
        except NOT_JSON as error:
            return _ready(failures.not_json("The request", error))

    async def job(self, op: JobOp, job_id: str, *, timeout_ms: float | None = None) -> Outcome[Job]:
        """`wait` returns when the job is done, or after `timeout_ms` with the job as it is."""

        async def ask(wait_ms: int | None) -> Outcome[Job]:
            request = {"op": op, "job_id": job_id, "timeout_ms": wait_ms}
            outcome: Outcome[Job] = await self._ask("job", request)
            if outcome.ok and "result" in outcome.data:
                outcome.data["result"] = as_answer(outcome.data["result"])
            return outcome

        if op != "wait":
            return await ask(None)
        return await wait_until(
            ask, lambda job: job["state"] == "done", timeout_ms, self._is_closed
        )

    async def decision(
        self, approval_id: str, *, timeout_ms: float | None = None
    ) -> Outcome[Decision]:
        """Returns when a person has decided on an approval, or it has expired."""

        async def ask(wait_ms: int) -> Outcome[Decision]:
            return await self._ask("decision", {"approval_id": approval_id, "timeout_ms": wait_ms})

        return await wait_until(
            ask, lambda it: it["state"] != "pending", timeout_ms, self._is_closed
        )

    @property
    def credentials(self) -> Credentials:
        """Connects and revokes accounts at the upstreams that skills call."""
        return Credentials(lambda body: self._ask("credential", body, CREDENTIAL_TIMEOUT_MS))

    async def close(self) -> None:
        """Waits for the calls in flight, then disconnects."""
        if not self._user:
            # A call whose task was made just now counts as in flight.
            await asyncio.sleep(0)
            await background.run(self._sessions.current().close())

    async def __aenter__(self) -> Client:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _invoke(self, request: Request) -> Answer[Any]:
        return await self._sessions.current().invoker.invoke(request)

    async def _context(self, fields: Json) -> Outcome[dict[str, Any]]:
        clocks = self._sessions.current().clocks

        async def stamped() -> Outcome[dict[str, Any]]:
            """With its time on it, a delayed write cannot overwrite a newer one."""
            while True:
                outcome = await self._ask("context", {**fields, "sent_at": clocks.now()})
                if outcome.ok or not clocks.learn(outcome.error):
                    return outcome

        return await background.run(stamped())

    def _is_closed(self) -> bool:
        return self._sessions.current().is_closed

    def _body(self, fields: Mapping[str, object]) -> dict[str, object]:
        body = {name: value for name, value in fields.items() if value is not None}
        if self._user:
            body["on_behalf_of"] = self._user
        return body

    async def _ask(
        self, verb: subjects.AgentVerb, fields: Mapping[str, object], timeout_ms: int = TIMEOUT_MS
    ) -> Outcome[Any]:
        """The router vouches for the type of the data, which each method names."""
        subject = subjects.agent(verb, self._sessions.agent)
        requests = self._sessions.current().requests
        return await background.run(
            requests.ask(subject, self._body(fields), timeout_ms=timeout_ms)
        )


async def _ready(result: Result) -> Result:
    return result


def _refuse_unknown(options: Mapping[str, object], known: Mapping[str, object]) -> None:
    """A misspelt `idempotency_key`, were it ignored, could run a call twice."""
    if not options.keys() <= known.keys():
        unknown = ", ".join(name for name in options if name not in known)
        hint = " For a user, call on_behalf_of(user)." if "on_behalf_of" in options else ""
        raise TypeError(f"There is no option {unknown}. There are {', '.join(known)}.{hint}")


def _checked_user(user: User) -> User:
    """A copy, so that a later change to the original does not reach the client."""
    # Without this, a missing user would silently give the agent's own, wider rights.
    if not isinstance(user, Mapping) or not user.get("id") or not isinstance(user["id"], str):
        raise SetupError('on_behalf_of needs a user whose id is text, as in {"id": "ada"}.')

    groups = user.get("groups")
    if groups is None:
        return {"id": user["id"]}

    names = list(groups)
    if isinstance(groups, str) or not all(isinstance(name, str) for name in names):
        raise SetupError("A user's groups are a list of names.")
    return {"id": user["id"], "groups": names}


class Connecting(Coroutine[object, object, Client]):
    """A coroutine that gives a client, and that `async with` takes too."""

    def __init__(self, opening: Coroutine[object, object, Client]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[object, None, Client]:
        return self._opening.__await__()

    def send(self, value: object) -> object:
        return self._opening.send(value)

    def throw(self, *error: Any) -> object:
        return self._opening.throw(*error)

    def close(self) -> None:
        self._opening.close()

    async def __aenter__(self) -> Client:
        self._client = await self._opening
        return self._client

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()


def connect(*, agent: str | None = None, **options: Unpack[ConnectionOptions]) -> Connecting:
    """Raises `SetupError` if the server cannot be reached. From then on it reconnects by itself.

    `agent` is the name that the mesh knows this program by. The default is `anonymous`.
    """
    return Connecting(_connect(agent, options))


async def _connect(agent: str | None, options: ConnectionOptions) -> Client:
    from .._bus.connection import Bus
    from .._bus.settings import ConnectionOptions

    _refuse_unknown(options, ConnectionOptions.__annotations__)
    if agent is not None and not (isinstance(agent, str) and subjects.TOKEN.match(agent)):
        raise SetupError(f"An agent's name is 1 to 64 letters, digits, _ or -, not {agent!r}.")

    async def sessions() -> Sessions:
        return Sessions(await Bus.open(options, f"skillmesh agent {agent or ''}".strip()), agent)

    return Client(await background.run(sessions()))
