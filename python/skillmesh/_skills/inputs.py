"""A function's parameters as a skill's input: their schema, and the arguments for a call."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from inspect import Parameter
from typing import Annotated, Any, cast

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from typing_extensions import NotRequired, TypedDict

from .._json import Json, LongDecimal, decode, encode
from .adapters import adapter_for, fields_of, is_secret, key_of, parts_of, reason_of
from .changes import Changes
from .defaults import is_written_out
from .json_schema import has_sensitive_mark, input_schema_of
from .problems import MOST_LISTED, InvalidInput, Problem, Unusable, did_you_mean, problems_of
from .signature import Arguments, Signature, innermost, marks_of

# The classes by which other frameworks fill in a parameter. It must not become a model's to set.
INJECTED = {
    "agents.RunContextWrapper",
    "fastapi.Depends",
    "fastmcp.Context",
    "langchain_core.InjectedToolArg",
    "langchain_core.RunnableConfig",
    "langchain_core._DirectlyInjectedToolArg",
    "mcp.Context",
    "pydantic_ai.RunContext",
    "uncalled_for.Dependency",
}

# After a validator that runs first, a strict type forgets that its value came from JSON.
WANT_PYTHON_OBJECT = {
    *(f"{it}_type" for it in ("date", "datetime", "time", "time_delta", "bytes")),
    *(f"{it}_type" for it in ("tuple", "set", "frozen_set", "dataclass_exact")),
    "is_instance_of",
}


class Inputs:
    def __init__(self, signature: Signature, descriptions: Mapping[str, str], fields: Json) -> None:
        """`fields` are those that the author gave the manifest."""
        self._hints: dict[str, object] = {}
        self._defaults: Arguments = {}
        self._descriptions = dict(descriptions)
        self._rest: object = None

        for parameter in signature.parameters:
            if parameter.name not in signature.contexts:
                self._add(parameter, signature.resolve(parameter.annotation, parameter.name))

        self.names = set(self._hints)
        self.takes_others = self._rest is not None
        self._named = self._compile()
        self._others = None if self._rest is None else adapter_for(_dict_of(self._rest))
        self._fields = fields_of(self._named.core_schema)
        self._keys = {name: key_of(name, it) for name, it in self._fields.items()}
        self._known = set(self._keys.values())
        self._reserved = {*self._hints, *signature.contexts, *signature.fixed}
        core_schemas: list[object] = [it.core_schema for it in (self._named, self._others) if it]
        self._changes = Changes(core_schemas)

        parts = list(parts_of(core_schemas))
        if any(it["type"] == "generator" for it in parts):
            # Its items would be parsed after the guards have judged, and `check` would use them up.
            raise Unusable("an Iterable in the input can be read only once; take a Sequence")

        self.schema = (
            fields["input_schema"] if "input_schema" in fields else self._write_schema(signature)
        )
        self.has_secrets = (
            "bind" in fields or has_sensitive_mark(self.schema) or any(map(is_secret, parts))
        )

    def parse(self, sent: Json) -> Arguments:
        others = {key: it for key, it in sent.items() if key not in self._known}
        unknown = [key for key in others if not self._others or key in self._reserved]
        if unknown:
            raise InvalidInput([self._unknown(key) for key in unknown[:MOST_LISTED]])

        named = {key: it for key, it in sent.items() if key in self._known} if others else sent
        if others and self._others and self._rest is not Any:
            others = self._validate(self._others, others, sent)
        return {**self._defaults, **self._validate(self._named, named, sent), **others}

    def changes(self, sent: Json, arguments: Arguments) -> Json:
        by_key = {self._keys.get(name, name): it for name, it in arguments.items()}
        return self._changes.between(sent, by_key)

    def _unknown(self, key: str) -> Problem:
        return Problem(field=key[:64], expected=f"no such field{did_you_mean(key, self._known)}")

    def _validate(self, adapter: TypeAdapter[object], part: Json, sent: Json) -> Arguments:
        try:
            return cast(Arguments, _read(adapter, part))
        except ValidationError as error:
            problems = problems_of(error.errors(), sent, masked=self.has_secrets)
        # The error quotes the input, so it must not become this one's context in a log.
        raise InvalidInput(problems)

    def _add(self, parameter: Parameter, hint: object) -> None:
        name, default = parameter.name, parameter.default
        marks = marks_of(hint)

        if parameter.kind is parameter.VAR_POSITIONAL:
            raise Unusable(f"*{name}: an input has only named fields; take a list instead")
        if any(map(_is_injection, (*marks, default))):
            raise Unusable(
                f"{name}: another framework fills it in; use skillmesh's Context, or bind"
            )
        if parameter.kind is parameter.VAR_KEYWORD:
            self._rest = hint
            return

        for note in marks:
            if isinstance(note, str):
                self._descriptions[name] = note

        if isinstance(default, FieldInfo):
            hint = Annotated[hint, default]
        elif default is not parameter.empty:
            # pydantic would copy it, and a sentinel must stay the object that it is.
            self._defaults[name] = default
        self._hints[name] = hint

    def _compile(self) -> TypeAdapter[object]:
        try:
            return self._adapter(self._hints)
        except Exception as error:
            raise self._blame(error) from error

    def _adapter(self, hints: Mapping[str, object]) -> TypeAdapter[object]:
        # Unlike a model, a TypedDict can have fields called `json`, `model_name` or `_x`.
        fields = {
            name: NotRequired[it] if name in self._defaults else it for name, it in hints.items()
        }
        return adapter_for(TypedDict("Input", fields))  # type: ignore[operator]

    def _blame(self, error: Exception) -> Unusable:
        """Finds the parameter that pydantic's error is about."""
        for name, hint in self._hints.items():
            try:
                input_schema_of(self._adapter({name: hint}))
            except Exception as own:
                return Unusable(f"{name}: its type has no JSON form ({reason_of(own)})")
        return Unusable(reason_of(error))

    def _write_schema(self, signature: Signature) -> Json:
        try:
            schema = input_schema_of(self._named)
        except Exception as error:
            raise self._blame(error) from error

        del schema["title"]
        if self._others:
            # Its definitions could clash with the parameters', and pydantic checks it anyway.
            others = input_schema_of(self._others)
            schema["additionalProperties"] = "$defs" in others or others["additionalProperties"]

        function = innermost(signature.function)
        properties = cast("dict[str, Json]", schema["properties"])
        for name in self._hints:
            field = properties.get(self._keys[name], {})
            if description := self._descriptions.get(name):
                field.setdefault("description", description)

            default = self._defaults.get(name, self._fields[name]["schema"].get("default", ...))
            if is_written_out(function, name, default) and not has_sensitive_mark(field):
                field.update(self._published(name, default))
        return schema

    def _published(self, name: str, default: object) -> Json:
        """A default that a router fills in is parsed as input, and must come out the same."""
        key = self._keys[name]
        try:
            sent = decode(encode({key: default}))
            is_same = _read(self._adapter({name: self._hints[name]}), sent) == {name: default}
        except Exception:
            return {}
        return {"default": sent[key]} if is_same else {}


def _dict_of(hint: object) -> object:
    return dict[str, hint]  # type: ignore[valid-type]


def _is_injection(mark: object) -> bool:
    kind = mark if isinstance(mark, type) else type(mark)
    return any(
        f"{it.__module__.partition('.')[0]}.{it.__name__}" in INJECTED for it in kind.__mro__
    )


def _read(adapter: TypeAdapter[object], sent: Json) -> object:
    # pydantic's JSON parser would round a long number on its way to a `Decimal`.
    if not _has_long_decimal(sent):
        try:
            return adapter.validate_json(encode(sent))
        except ValidationError as error:
            if not any(it["type"] in WANT_PYTHON_OBJECT for it in error.errors()):
                raise

    # Strictness would now refuse a date as text, and the router has already checked the JSON types.
    return adapter.validate_python(_copy_of(sent), strict=False)


def _copy_of(value: object) -> object:
    """A copy that validators may change. An `int` would round a long `….0` as a float does."""
    if isinstance(value, dict):
        return {key: _copy_of(it) for key, it in value.items()}
    if isinstance(value, list):
        return list(map(_copy_of, value))
    if _is_long(value) and (exact := Decimal(str(value))) == int(exact):
        return int(exact)
    return value


def _has_long_decimal(value: object) -> bool:
    if isinstance(value, (dict, list)):
        return any(map(_has_long_decimal, value.values() if isinstance(value, dict) else value))
    return _is_long(value)


def _is_long(value: object) -> bool:
    """Past 2**53, even a float that prints as it was sent makes another `int`.

    pydantic refuses to make one past 2**63.
    """
    return isinstance(value, LongDecimal) or (type(value) is float and 2**53 < abs(value) <= 2**63)
