"""Tells the defaults that are written out in the source from those that are computed.

A computed one, such as `os.getenv("KEY")` or `time.time()`, may be a secret, and may differ at the
next start, when the mesh would refuse the changed manifest.
"""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import EnumMeta


def is_written_out(owner: Callable[..., object], name: str, default: object) -> bool:
    """Whether the source of a function or a class spells out this parameter's or field's default.

    The values are compared, since an import or a decorator may have put another in its place.
    """
    try:
        module = _read(inspect.getfile(owner))
    except (OSError, TypeError, SyntaxError):
        return False

    scope = getattr(owner, "__globals__", None) or getattr(inspect.getmodule(owner), "__dict__", {})
    for written in module.defaults[owner.__name__, name]:
        with suppress(Exception):
            if module.value_of(written, scope) == default:
                return True
    return False


class _Module:
    def __init__(self, source: str) -> None:
        tree = ast.parse(source)
        nodes = list(ast.walk(tree))

        # By the name of the function or class, and that of the parameter or field.
        self.defaults: dict[tuple[str, str], list[ast.expr]] = defaultdict(list)
        for it in nodes:
            if isinstance(it, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                for name, hint, default in _declared_by(it):
                    self.defaults[it.name, name].extend(_defaults_in(hint, default))

        assignments = Counter(
            it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)
        )
        self._constants = {
            target.id: it.value
            for it in tree.body
            if isinstance(it, (ast.Assign, ast.AnnAssign))
            # A list or a dict may have been filled since.
            if it.value and not isinstance(it.value, (ast.List, ast.Dict))
            for target in (it.targets if isinstance(it, ast.Assign) else [it.target])
            if isinstance(target, ast.Name) and assignments[target.id] == 1
        }

    def value_of(self, node: ast.expr, scope: Mapping[str, object]) -> object:
        """Raises unless the expression has only literals, enums and the file's constants."""
        if any(isinstance(it, ast.Call) for it in ast.walk(node)):
            raise ValueError("it is computed")

        def named(name: str) -> object:
            if isinstance(scope.get(name), EnumMeta):
                return scope[name]
            return self.value_of(self._constants[name], scope)

        names = {it.id: named(it.id) for it in ast.walk(node) if isinstance(it, ast.Name)}
        return eval(ast.unparse(node), names)


def _declared_by(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef,
) -> Iterator[tuple[str, ast.expr | None, ast.expr | None]]:
    """Each parameter or field, with its hint and its default."""
    if isinstance(node, ast.ClassDef):
        for it in node.body:
            if isinstance(it, ast.AnnAssign):
                yield ast.unparse(it.target), it.annotation, it.value
        return

    given = node.args
    parameters = [*given.posonlyargs, *given.args, *given.kwonlyargs]
    defaults = [*given.defaults, *given.kw_defaults]
    padding = [None] * (len(parameters) - len(defaults))
    for parameter, default in zip(parameters, [*padding, *defaults]):
        yield parameter.arg, parameter.annotation, default


def _defaults_in(hint: ast.expr | None, default: ast.expr | None) -> Iterator[ast.expr]:
    """A default may also stand in a call such as `Field(10)`, in its own place or in the hint."""
    for it in [default, *(ast.walk(hint) if hint else ())]:
        if isinstance(it, ast.Call) and ast.unparse(it.func).lower().endswith("field"):
            yield from it.args[:1]
            yield from (keyword.value for keyword in it.keywords if keyword.arg == "default")
    if default:
        yield default


# The skills of one file are read in a row, each with the models of a few other files.
@functools.lru_cache(maxsize=16)
def _read(path: str) -> _Module:
    return _Module("".join(linecache.getlines(path)))
