"""A schema in the part of JSON Schema that OpenAI, Anthropic and Gemini all take.

The rest is left to the router, which checks the real one.
"""

from __future__ import annotations

from collections.abc import Callable

from .portable_keywords import portable_keywords
from .schemas import (
    Schema,
    as_list,
    distinct,
    each_schema,
    list_in,
    properties_of,
    referenced,
    required_of,
    schemas_in,
)
from .text import compact_json

# Limits on inlining `$ref`s, since schemas that refer to each other repeatedly would grow
# exponentially.
MOST_INLINED_BYTES = 64 * 1024
MOST_INLINED_DEPTH = 8


def portable_schema(schema: Schema) -> Schema:
    portable = _with_plain_root(_Simplifier(schema).simplify(schema, [schema]))

    for part in each_schema(portable):
        _declare_required(part)
    return portable


class _Simplifier:
    """`entered` lists the schemas that references have led into on the way to a part."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._room = MOST_INLINED_BYTES

    def simplify(self, schema: object, entered: list[Schema]) -> Schema:
        if not isinstance(schema, dict):
            return {}

        def inner(parts: list[Schema] | list[object]) -> list[Schema]:
            return [self.simplify(part, entered) for part in parts]

        own = portable_keywords(schema)

        if schema.get("patternProperties") is None:
            more = schema.get("additionalProperties")
            if more is False:
                own["additionalProperties"] = False
            elif isinstance(more, dict):
                own["additionalProperties"] = self.simplify(more, entered)

        # A field that only a condition declares is shown as an optional one.
        fields = _fields_of(inner(schemas_in([schema.get("then"), schema.get("else")])), _any_of)
        for name, field in properties_of(schema).items():
            if field is not False:
                fields[name] = self.simplify(field, entered)
        if fields:
            own["properties"] = fields

        if items := _items_of(schema):
            own["items"] = _any_of(inner(items))

        choices = inner(list_in(schema.get("anyOf", schema.get("oneOf"))))
        merged = _all_of(
            [
                own,
                self._inlined(referenced(schema, self._root), entered),
                *inner(list_in(schema.get("allOf"))),
                _any_of(choices),
            ]
        )

        if "array" in as_list(merged.get("type")):
            merged.setdefault("items", {})
        return merged

    def _inlined(self, target: Schema | None, entered: list[Schema]) -> Schema:
        """A reference that is circular, or past the limits, keeps only its type."""
        if target is None:
            return {}

        is_circular = any(target is it for it in entered)
        if is_circular or self._room <= 0 or len(entered) > MOST_INLINED_DEPTH:
            return self.simplify({"type": target.get("type")}, [])

        self._room -= len(compact_json(target).encode())
        return self.simplify(target, [*entered, target])


def _any_of(schemas: list[Schema]) -> Schema:
    choices = distinct(schemas)
    return {"anyOf": choices} if len(choices) > 1 else next(iter(choices), {})


def _all_of(schemas: list[Schema]) -> Schema:
    """Where they disagree the first wins, so the result may accept more values but never fewer."""
    schemas = [schema for schema in schemas if schema]
    merged = {key: value for schema in reversed(schemas) for key, value in schema.items()}
    if len(schemas) == 1:
        return merged

    if "properties" in merged:
        merged["properties"] = _fields_of(schemas, _all_of)
    if "required" in merged:
        merged["required"] = distinct(name for schema in schemas for name in required_of(schema))
    return merged


def _fields_of(schemas: list[Schema], join: Callable[[list[Schema]], Schema]) -> dict[str, Schema]:
    """Each field that any of the schemas declares, with `join` of its declarations."""
    declared: dict[str, list[Schema]] = {}

    for schema in schemas:
        for name, field in properties_of(schema).items():
            declared.setdefault(name, []).extend(schemas_in(field))
    return {name: join(fields) for name, fields in declared.items()}


def _items_of(schema: Schema) -> list[Schema]:
    """The schemas that an item may have. Empty if any item is allowed, as after an open tuple."""
    items, most = schema.get("items"), schema.get("maxItems")
    if isinstance(items, list):
        first, rest = items, schema.get("additionalItems")
    else:
        first, rest = list_in(schema.get("prefixItems")), items

    if rest is False or (isinstance(most, int) and most <= len(first)):
        return schemas_in(first)
    return schemas_in([*first, rest]) if isinstance(rest, dict) else []


def _leaves_of(schema: Schema) -> list[Schema]:
    if "anyOf" not in schema:
        return [schema]

    shared = {key: value for key, value in schema.items() if key != "anyOf"}
    choices = schemas_in(schema["anyOf"])
    return [_all_of([shared, leaf]) for choice in choices for leaf in _leaves_of(choice)]


def _with_plain_root(schema: Schema) -> Schema:
    """No provider accepts a union at the root.

    This merges its branches into one object, and says in the description which fields go together.
    """
    branches = _leaves_of(schema)
    needs = distinct(map(required_of, branches))
    required = [name for name in needs[0] if all(name in names for names in needs)]

    extras = [" and ".join(name for name in names if name not in required) for names in needs]
    choice = f"Give {', or '.join(extras)}." if all(extras) else ""
    description = " ".join(filter(None, [str(schema.get("description", "")), choice]))

    fields = _fields_of(branches, _any_of)
    fields |= {name: {} for names in needs for name in names if name not in fields}

    root: Schema = {"type": "object"}
    if description:
        root["description"] = description
    root["properties"] = fields
    if required:
        root["required"] = required
    if "additionalProperties" in schema:
        root["additionalProperties"] = schema["additionalProperties"]
    return root


def _declare_required(schema: Schema) -> None:
    """Gemini refuses a required field that is not declared beside it."""
    fields = properties_of(schema)
    others = next(iter(schemas_in(schema.get("additionalProperties"))), {})

    if undeclared := [name for name in required_of(schema) if name not in fields]:
        schema["properties"] = fields | dict.fromkeys(undeclared, others)
