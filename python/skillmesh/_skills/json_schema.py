"""pydantic's JSON Schemas, corrected for a router, which acts on every word of them.

A router refuses what the input schema forbids, fills in its defaults, and drops the output that the
output schema does not declare. pydantic still checks whatever is left out here.
"""

from __future__ import annotations

import re
from contextlib import suppress
from enum import Flag
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema as core

from .._json import NOT_JSON, Json, encode
from .adapters import (
    CoreSchema,
    fields_of,
    has_model_validator,
    is_authors,
    is_secret,
    key_of,
    names_of,
)
from .defaults import is_written_out
from .patterns import is_portable

# The format demands an offset and seconds, which a `datetime` does not.
DATE_TIME = [{"format": "date-time"}, {"pattern": r"^\d{4}-\d\d-\d\d"}]
NULL = {"type": "null"}
TEXT_RULES = {"pattern", "format", "minLength", "maxLength", "enum", "const", "anyOf"}

# pydantic writes a constraint that follows a validator under its name in Python.
PYTHON_KEYWORDS = ("gt", "ge", "lt", "le", "multiple_of", "min_length", "max_length")


# The marks of `contracts/schema/sensitive.ts`.
SENSITIVE = re.compile(r'"(x-sensitive|sensitive|writeOnly|password)"')


def has_sensitive_mark(schema: object) -> bool:
    return bool(SENSITIVE.search(encode(schema)))


def input_schema_of(adapter: TypeAdapter[object]) -> Json:
    return adapter.json_schema(mode="validation", schema_generator=_InputSchema)


def output_schema_of(adapter: TypeAdapter[object]) -> Json:
    return adapter.json_schema(mode="serialization", schema_generator=_OutputSchema)


class _Schema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        """A title that repeats the field's name costs a model tokens and tells it nothing."""
        return False

    def default_schema(self, schema: core.WithDefaultSchema) -> JsonSchemaValue:
        """A default that a router filled in would count as set, and so spoil `exclude_unset`."""
        return self.generate_inner(schema["schema"])

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        written = super().generate_inner(schema)
        rules = self._resolved(written)
        for keyword in ("default", *PYTHON_KEYWORDS):
            rules.pop(keyword, None)

        # A router would judge these by JavaScript's syntax.
        if rules.get("format") == "regex":
            del rules["format"]
        if "pattern" in rules and not is_portable(schema.get("pattern") or rules["pattern"]):
            rules["x-pattern"] = rules.pop("pattern")
        return written

    def _resolved(self, written: JsonSchemaValue) -> JsonSchemaValue:
        """The definition behind a reference, unless it is still being written."""
        name = self.json_to_defs_refs.get(written.get("$ref", ""))
        return self.definitions.get(name, written) if name else written

    def datetime_schema(self, schema: core.DatetimeSchema) -> JsonSchemaValue:
        written = super().datetime_schema(schema)
        has_offset = self.mode == "serialization" and schema.get("tz_constraint") == "aware"
        if written.get("format") != "date-time" or has_offset:
            return written
        return {"type": "string", "anyOf": [dict(it) for it in DATE_TIME]}

    def decimal_schema(self, schema: core.DecimalSchema) -> JsonSchemaValue:
        """Some releases of pydantic add a pattern that misses its own `1E+3`."""
        written = super().decimal_schema(schema)
        for branch in written.get("anyOf", [written]):
            branch.pop("pattern", None)
        return written

    def enum_schema(self, schema: core.EnumSchema) -> JsonSchemaValue:
        """A `Flag` may also be a combination of its members."""
        return (
            {"type": "integer"} if issubclass(schema["cls"], Flag) else super().enum_schema(schema)
        )

    def is_subclass_schema(self, schema: core.IsSubclassSchema) -> JsonSchemaValue:
        return self.handle_invalid_for_json_schema(schema, "a class")

    def dict_schema(self, schema: core.DictSchema) -> JsonSchemaValue:
        written = super().dict_schema(schema)
        for values in written.pop("patternProperties", {}).values():
            written["additionalProperties"] = values
        return written

    def tagged_union_schema(self, schema: core.TaggedUnionSchema) -> JsonSchemaValue:
        """The tag picks the branch, so a value that also fits another is still valid."""
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}


class _InputSchema(_Schema):
    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        """pydantic marks `SecretStr`, but not `Secret[str]`."""
        written = super().generate_inner(schema)
        return {**written, "writeOnly": True} if is_secret(schema) else written

    def decimal_schema(self, schema: core.DecimalSchema) -> JsonSchemaValue:
        """The mark has a router's guards read the text as a number."""
        written = super().decimal_schema(schema)
        for branch in written.get("anyOf", [written]):
            if branch.get("type") == "string":
                branch["x-decimal"] = True
        return written

    def str_schema(self, schema: core.StringSchema) -> JsonSchemaValue:
        written = super().str_schema(schema)
        if schema.get("strip_whitespace", self._config.str_strip_whitespace):
            return self._or_any_text(written)
        return written

    def function_before_schema(self, schema: core.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        return self._validated_first(schema, super().function_before_schema(schema))

    def function_wrap_schema(self, schema: core.WrapValidatorFunctionSchema) -> JsonSchemaValue:
        return self._validated_first(schema, super().function_wrap_schema(schema))

    def _validated_first(self, schema: CoreSchema, written: JsonSchemaValue) -> JsonSchemaValue:
        is_declared = "json_schema_input_schema" in schema
        if is_declared or not is_authors(schema["function"]["function"]):
            return written
        return self._or_any_text(written)

    def _or_any_text(self, written: JsonSchemaValue) -> JsonSchemaValue:
        """For a text that is rewritten before it is checked. The first branch guides a model."""
        branches = [written] if "type" in written else written.get("anyOf", [written])
        for rules in map(self._resolved, branches):
            if rules.get("type") == "string" and TEXT_RULES & rules.keys():
                return {"anyOf": [written, {"type": "string"}]}
        return written

    def set_schema(self, schema: core.SetSchema) -> JsonSchemaValue:
        return _with_repeats(super().set_schema(schema))

    def frozenset_schema(self, schema: core.FrozenSetSchema) -> JsonSchemaValue:
        return _with_repeats(super().frozenset_schema(schema))

    def model_schema(self, schema: core.ModelSchema) -> JsonSchemaValue:
        written = super().model_schema(schema)
        return written if schema.get("root_model") else _object(written, schema)

    def dataclass_schema(self, schema: core.DataclassSchema) -> JsonSchemaValue:
        return _object(super().dataclass_schema(schema), schema)

    def typed_dict_schema(self, schema: core.TypedDictSchema) -> JsonSchemaValue:
        return _object(super().typed_dict_schema(schema), schema)


def _with_repeats(written: JsonSchemaValue) -> JsonSchemaValue:
    return {key: it for key, it in written.items() if key not in ("uniqueItems", "maxItems")}


def _object(written: JsonSchemaValue, schema: CoreSchema) -> JsonSchemaValue:
    _refuse_unknown_fields(written, schema)
    _refuse_second_names(written, schema)
    _describe_defaults(written, schema)
    return written


def _refuse_unknown_fields(written: JsonSchemaValue, schema: CoreSchema) -> None:
    """pydantic would drop them. A class that has a use for them stays open."""
    nested = [
        name
        for name, field in fields_of(schema).items()
        if not isinstance(field.get("validation_alias", ""), str) and key_of(name, field) == name
    ]
    if nested:
        # An `AliasPath` reads a field from a place that pydantic's schema does not show.
        written["required"] = [it for it in written.get("required", []) if it not in nested]

    reads_others = (
        nested or schema.get("custom_init") or has_model_validator(schema, "before", "wrap")
    )
    if not reads_others and "extra_fields_behavior" not in schema.get("config", {}):
        written.setdefault("additionalProperties", False)


def _refuse_second_names(written: JsonSchemaValue, schema: CoreSchema) -> None:
    """Guards and masks know a field by one name, so an open object must not take it by another."""
    names = {it for name, field in fields_of(schema).items() for it in names_of(name, field)}
    others = names - written.get("properties", {}).keys()
    if others and written.get("additionalProperties") is not False:
        written["propertyNames"] = {
            "not": {"enum": sorted(others)},
            "x-expected": "no second name of a field",
        }


def _describe_defaults(written: JsonSchemaValue, schema: CoreSchema) -> None:
    """In a description, a model reads the default and a router does not fill it in."""
    owners = [it for it in getattr(schema.get("cls"), "__mro__", ()) if is_authors(it)]

    for name, field in fields_of(schema).items():
        default = field["schema"].get("default")
        rules = written.get("properties", {}).get(key_of(name, field))
        if default is None or rules is None:
            continue

        with suppress(*NOT_JSON):
            if not has_sensitive_mark(rules) and any(
                is_written_out(it, name, default) for it in owners
            ):
                note = f"(default: {encode(default)})"
                rules["description"] = f"{rules.get('description', '')} {note}".lstrip()


class _OutputSchema(_Schema):
    def default_schema(self, schema: core.WithDefaultSchema) -> JsonSchemaValue:
        """pydantic does not check defaults, so a field such as `name: str = None` can be null."""
        written = super().default_schema(schema)
        is_null = schema.get("default", ...) is None and schema["schema"]["type"] != "nullable"
        return self.get_flattened_anyof([written, NULL]) if is_null and written else written

    def ser_schema(self, schema: Any) -> JsonSchemaValue | None:
        """Where a serializer's result has no type, pydantic would describe the field's own."""
        function = schema.get("function")
        is_as_any = schema["type"] == "any" or "SerializeAsAny" in getattr(
            function, "__qualname__", ""
        )
        if is_as_any or (function and is_authors(function) and "return_schema" not in schema):
            return {}
        return super().ser_schema(schema)

    def model_schema(self, schema: core.ModelSchema) -> JsonSchemaValue:
        if schema["cls"] is BaseModel:
            # pydantic would write every result as {}.
            advice = "BaseModel itself; name your model, or write SerializeAsAny[BaseModel]"
            return self.handle_invalid_for_json_schema(schema, advice)

        written = super().model_schema(schema)
        if schema.get("config", {}).get("polymorphic_serialization"):
            written["additionalProperties"] = True
        return written
