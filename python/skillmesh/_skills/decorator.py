"""`@skill` only notes a function down. A runner reads its hints once the whole file has run."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar, overload

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .fields import Keywords

F = TypeVar("F", bound=Callable[..., object])


@dataclass(frozen=True, eq=False)
class Declaration:
    function: Callable[..., object]
    keywords: Mapping[str, object]
    # The variables of the code that applied the decorator. A hint in quotes may name a local one.
    globals: Mapping[str, object]
    locals: Mapping[str, object]


# They are not kept on the functions, since a bound method takes no attributes.
declarations: list[Declaration] = []


@overload
def skill(function: F, /, **keywords: Unpack[Keywords]) -> F: ...
@overload
def skill(**keywords: Unpack[Keywords]) -> Callable[[F], F]: ...
def skill(function: F | None = None, /, **keywords: object) -> F | Callable[[F], F]:
    """Makes a function a skill, whose contract comes from its type hints and docstring.

    The keywords are the manifest's fields, and the functions `setup`, `teardown`, `check`,
    `dry_run` and `compensate`. The function itself is given back unchanged.
    """
    if isinstance(function, str):
        raise TypeError(f"@skill takes a name as a keyword: @skill(name={function!r})")

    caller = sys._getframe(1)
    scope = caller.f_globals
    local_names = {} if caller.f_locals is scope else dict(caller.f_locals)

    def declare(function: F) -> F:
        declarations.append(Declaration(function, keywords, scope, local_names))
        return function

    return declare if function is None else declare(function)
