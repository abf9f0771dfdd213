"""Prints the names of the `skillmesh` package, with their members and parameters, as JSON."""

import ast
import inspect
import json
import typing
from pathlib import Path

import skillmesh

MADE_BY_USERS = (skillmesh.SkillError, skillmesh.SkillResult)


def with_parameters(name, function):
    parameters = [it for it in inspect.signature(function).parameters.values() if it.name != "self"]
    words = [str(it.replace(annotation=it.empty)) for it in parameters]
    return f"{name}({' '.join(words)})"


def members(kind):
    for name, member in {**vars(kind).get("__annotations__", {}), **vars(kind)}.items():
        if name.startswith("_") and not (name == "__init__" and kind in MADE_BY_USERS):
            continue
        if isinstance(member, property) and kind is skillmesh.Context:
            yield described(name, typing.get_type_hints(member.fget)["return"])
        else:
            yield with_parameters(name, member) if inspect.isfunction(member) else name


def described(name, value):
    if inspect.isfunction(value):
        return with_parameters(name, value)

    # The fields of a TypedDict are those of a schema, which the list has already.
    is_ours = inspect.isclass(value) and value.__module__.startswith("skillmesh")
    return {name: list(members(value))} if is_ours and not hasattr(value, "__total__") else name


def exports_of(file):
    """Read and not imported, since a framework's module needs its framework."""
    for statement in ast.parse(file.read_text()).body:
        if ast.unparse(statement).startswith("__all__ ="):
            return ast.literal_eval(statement.value)


names = [described(name, getattr(skillmesh, name)) for name in skillmesh.__all__]
frameworks = sorted(Path(skillmesh.__file__).parent.glob("[!_]*/__init__.py"))

print(json.dumps([*names, *({it.parent.name: exports_of(it)} for it in frameworks)]))
