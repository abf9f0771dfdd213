"""What the mesh answers. Each is the dict that came on the wire, with typed attributes too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Generic, Literal, NoReturn, TypedDict, TypeVar, Union, cast

Data = TypeVar("Data", covariant=True)
Value = TypeVar("Value")


class _Field(Generic[Value]):
    """An attribute that reads the key of its name, and is None where there is no such key."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, fields: Mapping[str, object] | None, owner: type) -> Value:
        return cast(Value, self if fields is None else fields.get(self._name))

    def __set__(self, fields: object, value: NoReturn) -> None:
        raise AttributeError(f"{self._name} is read-only")


class CallWarning(TypedDict):
    code: str
    message: str


class MeshError(dict[str, object]):
    """Why a request failed. It is a value, and is never raised."""

    code = _Field[str]()
    message = _Field[str]()
    retryable = _Field[bool]()
    """Whether the same call is safe and worth repeating."""
    suggestion = _Field[str]()
    """What to do next, written for a model."""
    retry_after_ms = _Field["int | None"]()

    @property
    def details(self) -> dict[str, Any]:
        """Empty if the error has none."""
        return cast("dict[str, Any]", self.get("details") or {})


class Success(dict[str, object], Generic[Data]):
    ok = _Field[Literal[True]]()
    error = _Field[None]()

    @property
    def data(self) -> Data:
        return cast(Data, self.get("data"))


class _CallFacts(dict[str, object]):
    skill = _Field["str | None"]()
    version = _Field["str | None"]()
    runner_id = _Field["str | None"]()

    @property
    def warnings(self) -> list[CallWarning]:
        return cast("list[CallWarning]", self.get("warnings", []))

    @property
    def policies(self) -> list[dict[str, object]]:
        """In a dry run, those that apply."""
        return cast("list[dict[str, object]]", self.get("policies", []))


class CallSuccess(Success[Data], _CallFacts):
    call_id = _Field[str]()
    trace_id = _Field[str]()
    attempts = _Field[int]()
    duration_ms = _Field[float]()


class Failure(_CallFacts):
    """It has the facts of a call, such as `trace_id`, only if a router saw that call."""

    ok = _Field[Literal[False]]()
    error = _Field[MeshError]()
    data = _Field[None]()

    call_id = _Field["str | None"]()
    trace_id = _Field["str | None"]()
    attempts = _Field["int | None"]()
    duration_ms = _Field["float | None"]()


Outcome = Union[Success[Data], Failure]
"""The result of any request. A type checker narrows it on `ok`."""

Answer = Union[CallSuccess[Data], Failure]
"""The outcome of a call to a skill. Its data is `Any` to users, as that of `json.loads` is."""


def success(data: Value) -> Success[Value]:
    return Success(ok=True, data=data)


def as_failure(body: Mapping[str, object]) -> Failure:
    return Failure(body, error=MeshError(cast("Mapping[str, object]", body["error"])))


def as_outcome(body: Mapping[str, object]) -> Outcome[object]:
    """Wraps a parsed `{ok, data}` or `{ok, error}`."""
    return Success(body) if body["ok"] else as_failure(body)


def as_answer(body: Mapping[str, object]) -> Answer[object]:
    """Wraps the parsed answer to a call."""
    return CallSuccess(body) if body["ok"] else as_failure(body)
