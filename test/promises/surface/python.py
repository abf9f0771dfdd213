"""Prints the names of the `skillmesh` module, with their members and parameters, as JSON."""

import inspect
import json
import typing

import skillmesh


def with_parameters(name, function):
    parameters = list(inspect.signature(function).parameters.values())[1:]
    words = [str(it.replace(annotation=it.empty)) for it in parameters]
    return f"{name}({' '.join(words)})"


def members(kind):
    for name in kind.__dict__.get("__annotations__", {}):
        yield name

    for name, member in vars(kind).items():
        if name == "__init__" and typing.Protocol not in kind.__bases__:
            yield with_parameters(name, member)
        elif isinstance(member, property):
            yield {name: list(members(typing.get_type_hints(member.fget)["return"]))}
        elif inspect.isfunction(member) and not name.startswith("_"):
            yield with_parameters(name, member)


print(json.dumps([{name: list(members(getattr(skillmesh, name)))} for name in skillmesh.__all__]))
