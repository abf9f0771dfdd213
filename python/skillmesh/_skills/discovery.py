"""Finds the skills of a file."""

from __future__ import annotations

import inspect
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import MethodType, ModuleType
from typing import cast

from . import requirements  # noqa: F401
from .decorator import Declaration, declarations
from .problems import Unusable
from .skill import Skill

# As in a TypeScript file, skills may be in a collection within a collection.
COLLECTION_LEVELS = 2
MOST_WRAPPERS = 32


@dataclass(frozen=True)
class Fault:
    """Why a function cannot be a skill. It stops no other skill of its file."""

    message: str


def skills_in(module: ModuleType) -> dict[str, Skill | Fault]:
    """The skills that a module defines or imports, by label.

    A label is the skill's name, so it lasts through edits. Further skills of that name, such as
    later versions, are `name(2)` and so on.
    """
    skills: dict[str, Skill | Fault] = {}
    counts: Counter[str] = Counter()

    for declared, function in sorted(_declared_in(module), key=lambda it: _version(it[0])):
        name = str(declared.keywords.get("name") or getattr(function, "__name__", "unnamed"))
        counts[name] += 1
        label = name if counts[name] == 1 else f"{name}({counts[name]})"

        try:
            skills[label] = Skill(function, declared)
        except Unusable as error:
            skills[label] = Fault(str(error))
        except Exception as error:
            skills[label] = Fault(f"{type(error).__name__}: {error}")
    return skills


def _version(declared: Declaration) -> list[int]:
    return [int(it) for it in re.findall(r"\d+", str(declared.keywords.get("version", "")))]


def _declared_in(module: ModuleType) -> Iterator[tuple[Declaration, Callable[..., object]]]:
    """Each declaration, with what the module holds for it: the function, a wrapper or a method."""
    by_function = defaultdict(list)
    for declared in declarations:
        by_function[id(declared.function)].append(declared)

    held: dict[Declaration, list[Callable[..., object]]] = defaultdict(list)
    for function in _callables(vars(module).values(), COLLECTION_LEVELS):
        for layer in _layers(function):
            for declared in by_function.get(id(layer), ()):
                if function not in held[declared]:
                    held[declared].append(function)

    for declared in list(declarations):
        functions = held.get(declared, [])
        is_own = declared.globals is vars(module)

        # Otherwise a decorator above `@skill` has taken the function's place, and may be a guard.
        if declared.function in functions or (is_own and not functions):
            functions = [declared.function]
        yield from ((declared, it) for it in functions)


def _callables(values: Iterable[object], levels: int) -> Iterator[Callable[..., object]]:
    # `isinstance` would wake lazy proxies, such as Flask's `request`, so only types are looked at.
    for value in list(values):
        if callable(value):
            yield value
        if levels and issubclass(type(value), dict):
            yield from _callables(cast("dict[object, object]", value).values(), levels - 1)
        elif levels and issubclass(type(value), (list, tuple)):
            yield from _callables(cast("Iterable[object]", value), levels - 1)


def _layers(function: object) -> list[object]:
    """The function and those that it wraps, from the outside in."""
    layers: list[object] = []
    while function is not None and len(layers) < MOST_WRAPPERS:
        layers.append(function)
        if type(function) is MethodType:
            function = function.__func__
        else:
            function = inspect.getattr_static(function, "__wrapped__", None)
    return layers
