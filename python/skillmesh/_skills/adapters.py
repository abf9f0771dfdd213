"""Has pydantic compile a hint, and looks into what it made."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any, cast

from pydantic import TypeAdapter
from pydantic._internal import _generate_schema
from pydantic_core import SchemaError

# A part of pydantic's own description of a type. Its keys depend on its "type".
CoreSchema = Mapping[str, Any]

# These hold the author's values, which may look like schemas.
NOT_SCHEMAS = ("default", "metadata", "expected", "members", "custom_error_context")

# pydantic also reads a count of seconds as a date.
TIMESTAMP = re.compile(r"[-+]?[\d.]+")


def adapter_for(hint: object) -> TypeAdapter[object]:
    if sys.version_info >= (3, 12):
        return _compiled(hint)

    # Before Python 3.12, pydantic refuses `typing.TypedDict`, since such a class does not know its
    # bases and so cannot inherit their validators. Ordinary functions use it all the same.
    _generate_schema._SUPPORTS_TYPEDDICT = True
    try:
        return _compiled(hint)
    finally:
        _generate_schema._SUPPORTS_TYPEDDICT = False


def _compiled(hint: object) -> TypeAdapter[object]:
    adapter: TypeAdapter[object] = TypeAdapter(cast(Any, hint))
    # pydantic would put off the error for a name that it cannot find until the first call.
    adapter.rebuild(raise_errors=True)
    return adapter


def parts_of(schema: object) -> Iterator[CoreSchema]:
    """A core schema, and every schema and field within it."""
    if isinstance(schema, (list, tuple)):
        for item in schema:
            yield from parts_of(item)
    elif isinstance(schema, dict):
        is_schema = isinstance(schema.get("type"), str)
        if is_schema:
            yield schema
        for key, value in schema.items():
            if not (is_schema and key in NOT_SCHEMAS):
                yield from parts_of(value)


def fields_of(schema: CoreSchema) -> dict[str, CoreSchema]:
    """The fields of a model, a dataclass or a TypedDict, by their names in Python."""
    while "schema" in schema:
        schema = schema["schema"]
    fields = schema.get("fields", {})
    return fields if isinstance(fields, dict) else {it["name"]: it for it in fields}


def names_of(name: str, field: CoreSchema) -> list[str]:
    """The keys from which pydantic may read a field. The first is its name in the JSON Schema."""
    alias = field.get("validation_alias", name)
    if isinstance(alias, str):
        return [alias, name]
    return [*(str(it[0]) for it in alias if isinstance(it, list) and len(it) == 1), name]


def key_of(name: str, field: CoreSchema) -> str:
    return names_of(name, field)[0]


def is_secret(schema: CoreSchema) -> bool:
    """Whether it is a `SecretStr`, a `Secret[int]` or the like, which only its serializer shows."""
    serializer = schema.get("serialization", {}).get("function")
    return getattr(serializer, "__name__", "").startswith("_serialize_secret")


def is_authors(function: object) -> bool:
    """pydantic builds many of its own types from validators and serializers too."""
    return not str(getattr(function, "__module__", "")).startswith("pydantic.")


def has_model_validator(schema: CoreSchema, *modes: str) -> bool:
    decorators = getattr(schema.get("cls"), "__pydantic_decorators__", None)
    validators = decorators.model_validators.values() if decorators else ()
    return any(it.info.mode in modes for it in validators)


def reason_of(error: Exception) -> str:
    """Why pydantic cannot use a type, without its advice on settings that a skill does not have."""
    lines = str(error).splitlines() or [type(error).__name__]
    cause = lines[-1].strip() if isinstance(error, SchemaError) else lines[0]
    return cause.partition(". Set `arbitrary_types_allowed")[0]
