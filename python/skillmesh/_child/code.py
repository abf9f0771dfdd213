"""A skill's functions in one form, whether they come from a folder or from `@skill`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

from .._json import Json
from .context import CallContext
from .results import from_returned


@dataclass(frozen=True)
class Function:
    bind: Callable[[Json, CallContext], Callable[[], object]]
    is_async: bool
    result_of: Callable[[object], Json] = from_returned


@dataclass(frozen=True)
class Code:
    execute: Function
    check: Function | None
    dry_run: Function | None
    compensate: Function | None
    setup: Callable[[object], object] | None
    teardown: Callable[[object], object] | None
    parse: Callable[[Json], Json] = lambda sent: sent
    changes: Callable[[Json, Json], Json | None] = lambda sent, parsed: None
    """The fields that parsing has changed, as JSON."""


def lenient(function: Callable[..., object]) -> Callable[..., object]:
    """Gives the function only as many arguments as it takes."""
    parameters = inspect.signature(function).parameters.values()
    if any(it.kind is it.VAR_POSITIONAL for it in parameters):
        return function

    count = sum(it.kind < it.VAR_POSITIONAL for it in parameters)
    return lambda *arguments: function(*arguments[:count])


def no_data(_: object) -> Json:
    return from_returned(None)


def code_of_folder(module: ModuleType) -> Code:
    def hook(name: str) -> Callable[..., object] | None:
        found = getattr(module, name, None)
        return lenient(found) if callable(found) else None

    def function(name: str, result_of: Callable[[object], Json] = from_returned) -> Function | None:
        if (call := hook(name)) is None:
            return None

        is_async = inspect.iscoroutinefunction(getattr(module, name))
        return Function(lambda sent, ctx: partial(call, sent, ctx.deps, ctx), is_async, result_of)

    if (execute := function("execute")) is None:
        raise TypeError(f"{module.__file__} must define execute(inputs, deps)")

    return Code(
        execute=execute,
        check=function("check"),
        dry_run=function("dry_run"),
        compensate=function("compensate", no_data),
        setup=hook("setup"),
        teardown=hook("teardown"),
    )
