"""A function with `@skill`, as a runner needs it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Literal, cast

from .._json import NOT_JSON, Json, decode, encode
from .decorator import Declaration
from .docstrings import descriptions_of
from .fields import REFUSED, Functions, Keywords, ManifestFields
from .inputs import Inputs
from .outputs import Outputs
from .problems import Unusable, crashes_without_message, did_you_mean
from .signature import Arguments, Function, Signature, innermost


class Skill:
    """Raises `Unusable` if the function cannot be one."""

    def __init__(self, function: Callable[..., object], declared: Declaration) -> None:
        fields = _fields_in(declared.keywords)
        _refuse_unusable(function)

        signature = Signature(function, declared.locals)
        description, described = descriptions_of(function)

        self._inputs = Inputs(signature, described, fields)
        self._outputs = (
            None
            if "output_schema" in fields
            else Outputs(signature.resolve(signature.returns, "the result"))
        )

        name = fields.get("name") or getattr(function, "__name__", None)
        if name is None:
            raise Unusable("it has no name of its own; give it one with name=")

        # The manifest as its author gave it, without a router's defaults.
        self.manifest: Json = {
            "name": name,
            "description": description or _in_words(str(name)),
            "input_schema": self._inputs.schema,
            "parses_input": True,
            **fields,
        }
        if self._outputs and self._outputs.schema:
            self.manifest["output_schema"] = self._outputs.schema

        functions = cast(Functions, declared.keywords)
        self.setup = functions.get("setup")
        self.teardown = functions.get("teardown")
        self.execute = Function(signature)

        def beside(role: Literal["check", "dry_run", "compensate"]) -> Function | None:
            if (given := functions.get(role)) is None:
                return None

            context_names = {"ctx", *signature.contexts} - self._inputs.names
            function = Function(Signature(given, declared.locals, context_names))
            if not self._inputs.takes_others:
                function.require_only(self._inputs.names, role)
            return function

        self.check = beside("check")
        self.dry_run = beside("dry_run")
        self.compensate = beside("compensate")

    def parse(self, sent: Json) -> Arguments:
        """Raises `InvalidInput`. Any other exception comes from one of the author's validators."""
        with crashes_without_message(self._inputs.has_secrets):
            return self._inputs.parse(sent)

    def as_judged(self, sent: Json, arguments: Arguments) -> Json | None:
        """The fields that parsing has changed, as guards would read them, or else None."""
        return self._inputs.changes(sent, arguments) or None

    def dump(self, result: object) -> object:
        """What `execute` returned, ready for `_json.encode`. Raises `InvalidOutput`."""
        if not self._outputs:
            return result
        with crashes_without_message(self._inputs.has_secrets or self._outputs.has_secrets):
            return self._outputs.dump(result)


def _fields_in(keywords: Mapping[str, object]) -> Json:
    """The manifest's fields among the keywords, as plain JSON."""
    fields: Json = {}
    for keyword, value in keywords.items():
        if keyword in REFUSED:
            raise Unusable(f"{keyword}: not for @skill, since {REFUSED[keyword]}")
        if keyword not in Keywords.__annotations__:
            hint = did_you_mean(keyword, Keywords.__annotations__)
            raise Unusable(f"{keyword}: @skill has no such keyword{hint}")

        if value is None:
            continue
        if keyword in ManifestFields.__annotations__:
            fields[keyword.removesuffix("_")] = value
        elif keyword == "extensions":
            if not isinstance(value, Mapping) or not all(str(it).startswith("x-") for it in value):
                raise Unusable("extensions: expected a dict whose keys start with x-")
            fields.update(value)
        elif not callable(value):
            raise Unusable(f"{keyword}: expected a function")

    return {name: _plain(name, value) for name, value in fields.items()}


def _plain(field: str, value: object) -> object:
    try:
        return decode(encode({field: value}))[field]
    except NOT_JSON as error:
        advice = "; a model goes in the function's hints" if field.endswith("_schema") else ""
        raise Unusable(f"{field}: expected plain JSON, but {error}{advice}") from error


def _refuse_unusable(function: Callable[..., object]) -> None:
    if inspect.isclass(function) or not callable(function):
        raise Unusable(f"@skill takes a function, and got a {type(function).__name__}")

    inner = innermost(function)
    if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        raise Unusable("a skill cannot yield; return a list, or report with ctx.progress")

    if next(iter(inspect.signature(function).parameters), None) in ("self", "cls"):
        name = inner.__name__
        raise Unusable(f"a method needs its object; add a line such as `{name} = shop.{name}`")


def _in_words(name: str) -> str:
    return name.replace("_", " ").replace(".", " ").capitalize()
