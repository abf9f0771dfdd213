"""The options that every framework's adapter takes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar, Union

from typing_extensions import TypedDict

from .._client.messages import User

Context = TypeVar("Context")
Value = TypeVar("Value")

PerRun = Union[Value, Callable[[Context], Union[Value, None]], None]
"""A value for every run, or a function that reads one from the framework's context of a run."""


class Options(TypedDict, Generic[Context], total=False):
    on_behalf_of: User | Callable[[Context], User]
    session_id: PerRun[str, Context]
    task_id: PerRun[str, Context]
    request: PerRun[str, Context]
    """What to find skills for, in place of the user's last messages."""
    top_k: int
    tags: Sequence[str]
    max_tokens: int
    images: bool


@dataclass(frozen=True)
class Caller:
    """Whom one run is for."""

    on_behalf_of: User | None = None
    session_id: str | None = None
    task_id: str | None = None
    request: str | None = None

    @property
    def owner(self) -> list[str | None]:
        """The user's id and the session. Groups are left out, as they may change during a pause."""
        return [self.on_behalf_of["id"] if self.on_behalf_of else None, self.session_id]

    def check_owner(self, owner: object, error: type[Exception]) -> None:
        """For anyone else, a stored call would be a new one, with other rights."""
        if owner != self.owner:
            raise error(
                "This call was made for another user or session. "
                "Resume the run with the user and the session that it began with."
            )


def caller_of(options: Options[Context], context: Context) -> Caller:
    def read(option: PerRun[Value, Context]) -> Value | None:
        return option(context) if callable(option) else option

    user = read(options.get("on_behalf_of"))
    if user is None and "on_behalf_of" in options:
        # A run whose user is missing by mistake must not get the agent's own, wider rights.
        raise TypeError("on_behalf_of gave None. Leave it out to act as the agent itself.")

    return Caller(
        on_behalf_of=user,
        session_id=read(options.get("session_id")),
        task_id=read(options.get("task_id")),
        request=read(options.get("request")),
    )
