"""Reads a function's parameters and hints, and calls it with a skill's arguments."""

from __future__ import annotations

import functools
import inspect
import re
import sys
import types
import typing
from collections.abc import Callable, Collection, Mapping
from inspect import Parameter
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from .context import Context
from .problems import Unusable, did_you_mean

Arguments = dict[str, object]

UNIONS = (Union, getattr(types, "UnionType", Union))
CONTEXT_IN_QUOTES = re.compile(r"(Optional\[)?(skillmesh\.)?Context\b")


def innermost(function: Callable[..., object]) -> Callable[..., object]:
    """The function whose source has the parameters, the hints and the docstring."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return innermost(function.func)
    return function if inspect.isroutine(function) else innermost(type(function).__call__)


def marks_of(hint: object) -> list[object]:
    """The classes that a hint allows, and its notes: `Annotated[str, "a"] | None` has three."""
    if get_origin(hint) is Annotated:
        annotated, *notes = get_args(hint)
        return [*marks_of(annotated), *notes]
    if get_origin(hint) in UNIONS:
        return [mark for member in get_args(hint) for mark in marks_of(member)]
    return [get_origin(hint) or hint]


class Signature:
    def __init__(
        self,
        function: Callable[..., object],
        local_names: Mapping[str, object],
        context_names: Collection[str] = ("ctx",),
    ) -> None:
        """A parameter with no hint gets the context if it has one of the `context_names`."""
        self._context_names = context_names
        self.function = function
        self._globals = getattr(innermost(function), "__globals__", {})
        self._locals = dict(local_names)

        signature = _signature_of(function)
        self.returns: object = signature.return_annotation
        # What a partial has fixed, such as a key, is not the caller's to see or to change.
        self.fixed = _fixed_in(function)
        self.parameters = [it for it in signature.parameters.values() if it.name not in self.fixed]
        self.contexts = {it.name for it in self.parameters if self._is_context(it)}

    def resolve(self, hint: object, place: str) -> object:
        """The type that a hint stands for, also where it is in quotes. No hint is `Any`."""
        if hint is Parameter.empty:
            return Any
        try:
            return _evaluate(hint, self._globals, self._locals)
        except Exception as error:
            advice = (
                "; define or import it at the top of the file, outside `if TYPE_CHECKING`"
                if isinstance(error, NameError)
                else ""
            )
            raise Unusable(f"{place}: its hint cannot be read: {error}{advice}") from error

    def _is_context(self, parameter: Parameter) -> bool:
        if parameter.annotation is Parameter.empty:
            return parameter.name in self._context_names
        try:
            hint = self.resolve(parameter.annotation, parameter.name)
        except Unusable:
            # `Context`, or the type of its `deps`, is imported only for a type checker.
            return bool(CONTEXT_IN_QUOTES.match(str(parameter.annotation)))

        return any(it is Context for it in marks_of(hint))


def _fixed_in(function: Callable[..., object]) -> set[str]:
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return {*function.keywords, *_fixed_in(function.func)}
    return set()


def _signature_of(function: Callable[..., object]) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def _evaluate(hint: object, scope: dict[str, object], local_names: dict[str, object]) -> object:
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    try:
        return get_type_hints(holder, scope, local_names, include_extras=True)["hint"]
    except TypeError:
        if sys.version_info < (3, 10) and isinstance(hint, str):
            # It reads `str | None`, as pydantic does in a model.
            from eval_type_backport import eval_type_backport

            return eval_type_backport(typing.ForwardRef(hint), scope, local_names)
        raise


class Function:
    """One of a skill's functions. It gets those of the skill's arguments that it names."""

    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self._positional = [it for it in signature.parameters if it.kind is it.POSITIONAL_ONLY]
        self._names = {it.name for it in signature.parameters}
        self._takes_all = any(it.kind is it.VAR_KEYWORD for it in signature.parameters)

        function = signature.function
        # An ordinary function may still return an awaitable, as a wrapper of an async one does.
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))

    def bind(self, arguments: Arguments, ctx: Context) -> Callable[[], object]:
        named = {
            name: it for name, it in arguments.items() if self._takes_all or name in self._names
        }
        named.update(dict.fromkeys(self._signature.contexts, ctx))
        positional = [named.pop(it.name, it.default) for it in self._positional]
        return functools.partial(self._signature.function, *positional, **named)

    def require_only(self, known: Collection[str], role: str) -> None:
        """Refuses a function with a parameter for which no call would have an argument."""
        for it in self._signature.parameters:
            is_required = it.default is it.empty and it.kind not in (
                it.VAR_POSITIONAL,
                it.VAR_KEYWORD,
            )
            if is_required and it.name not in known and it.name not in self._signature.contexts:
                hint = did_you_mean(it.name, known)
                raise Unusable(f"{role}: the skill has no parameter {it.name}{hint}")
