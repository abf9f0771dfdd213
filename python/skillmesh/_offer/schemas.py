"""Reading JSON Schemas that may be invalid, as those of hosted tools often are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar
from urllib.parse import unquote

from .text import canonical_json

Schema = dict[str, object]
Value = TypeVar("Value")

_HOLD_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)
_HOLD_NAMED_SCHEMAS = (
    *("$defs", "definitions", "properties", "patternProperties"),
    *("dependencies", "dependentSchemas"),
)


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def list_in(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def object_in(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def schemas_in(value: object) -> list[Schema]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def properties_of(schema: Schema) -> dict[str, object]:
    return object_in(schema.get("properties"))


def required_of(schema: Schema) -> list[str]:
    return [name for name in list_in(schema.get("required")) if isinstance(name, str)]


def distinct(values: Iterable[Value]) -> list[Value]:
    return list({canonical_json(value): value for value in values}.values())


def each_schema(schema: Schema) -> Iterator[Schema]:
    """The schema and every schema inside it, but not data such as defaults."""
    yield schema

    parts = [schema.get(keyword) for keyword in _HOLD_SCHEMAS]
    parts += [list(object_in(schema.get(keyword)).values()) for keyword in _HOLD_NAMED_SCHEMAS]
    for part in parts:
        for inner in schemas_in(part):
            yield from each_schema(inner)


def referenced(schema: Schema, root: Schema) -> Schema | None:
    """What a `$ref` points at, by pointer, anchor or id, within the same document."""
    reference = schema.get("$ref")
    if not isinstance(reference, str):
        return None

    fragment = reference.partition("#")[2]
    if reference == "#" or fragment.startswith("/"):
        return _pointed_at(root, unquote(fragment))

    for candidate in each_schema(root):
        if candidate.get("$id") == reference or candidate.get("$anchor") == fragment:
            return candidate
    return None


def _pointed_at(root: Schema, pointer: str) -> Schema | None:
    value: object = root
    for step in pointer.split("/")[1:]:
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        value = object_in(value).get(step.replace("~1", "/").replace("~0", "~"))
    return next(iter(schemas_in(value)), None)
