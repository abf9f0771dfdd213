"""Tells the defaults that are written out in a function's source from those that are computed.

A computed one, such as `os.getenv("KEY")` or `time.time()`, may be a secret, and may differ at the
next start, when the mesh would refuse the changed manifest.
"""

from __future__ import annotations

import ast
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Mapping
from enum import Enum


def written_defaults(function: Callable[..., object]) -> set[str]:
    """The parameters whose defaults are the same at every start, as far as the source shows."""
    try:
        module = _parsed("".join(inspect.findsource(function)[0]))
    except (OSError, TypeError, SyntaxError):
        return set()

    definition = module.functions.get(function.__code__.co_firstlineno)
    if definition is None:
        return set()

    given = definition.args
    positional = [*given.posonlyargs, *given.args]
    padding = [None] * (len(positional) - len(given.defaults))
    defaults = zip(
        [*positional, *given.kwonlyargs], [*padding, *given.defaults, *given.kw_defaults]
    )

    return {
        parameter.arg
        for parameter, default in defaults
        if (written := default or _field_in(parameter.annotation))
        and module.is_constant(written, function.__globals__)
    }


def _called(node: ast.AST) -> str:
    return ast.unparse(node.func).split(".")[-1] if isinstance(node, ast.Call) else ""


def _field_in(hint: ast.expr | None) -> ast.AST | None:
    return next((it for it in ast.walk(hint) if _called(it) == "Field"), None) if hint else None


class _Module:
    def __init__(self, source: str) -> None:
        tree = ast.parse(source)
        nodes = list(ast.walk(tree))

        # Python counts a function's lines from its first decorator.
        self.functions = {
            min(part.lineno for part in (it, *it.decorator_list)): it
            for it in nodes
            if isinstance(it, (ast.FunctionDef, ast.AsyncFunctionDef))
        }

        assignments = Counter(
            it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)
        )
        self._constants = {
            target.id: it.value
            for it in tree.body
            if isinstance(it, (ast.Assign, ast.AnnAssign))
            for target in (it.targets if isinstance(it, ast.Assign) else [it.target])
            if isinstance(target, ast.Name) and assignments[target.id] == 1
        }

    def is_constant(self, node: ast.AST | None, scope: Mapping[str, object]) -> bool:
        if isinstance(node, ast.Name):
            value = self._constants.get(node.id)
            # A list or a dict may have been filled since.
            return not isinstance(value, (ast.List, ast.Dict)) and self.is_constant(value, scope)
        if isinstance(node, ast.Attribute):
            return isinstance(scope.get(ast.unparse(node.value)), type(Enum))

        if isinstance(node, ast.Call) and _called(node) == "Field":
            parts = [*node.args, *(it.value for it in node.keywords if it.arg in ("default", None))]
        elif isinstance(node, (ast.List, ast.Tuple, ast.Dict, ast.UnaryOp, ast.BinOp)):
            parts = [it for it in ast.iter_child_nodes(node) if isinstance(it, ast.expr)]
        else:
            return isinstance(node, ast.Constant)
        return all(self.is_constant(it, scope) for it in parts)


# The skills of one file are read in a row.
_parsed = functools.lru_cache(maxsize=4)(_Module)
