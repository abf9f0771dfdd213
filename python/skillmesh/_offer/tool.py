"""A skill's card as a tool, in several degrees of detail."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from .._json import Json
from .names import field_names
from .portable_schema import portable_schema
from .schemas import Schema, each_schema, list_in, object_in, properties_of, required_of
from .text import clip

BRIEF = 160


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Schema
    """Not for a provider's strict mode, which makes every field required."""
    skill: str
    renamed_fields: dict[str, str]
    """The skill's own name for each field that the model knows by another."""
    needed_by: list[str] = field(default_factory=list)
    """The shortlist's skills whose `call_first` leads to this one, the nearest first."""

    def input_of(self, arguments: Json) -> Json:
        return {self.renamed_fields.get(key, key): value for key, value in arguments.items()}


def forms_of(card: Mapping[str, object], names: Mapping[str, str]) -> list[Tool]:
    """From the briefest to the most detailed. `names` has the tool name of each skill on offer."""

    def texts(key: str) -> list[str]:
        return [str(text) for text in list_in(card.get(key))]

    skill, description = str(card["name"]), str(card["description"])
    schema = portable_schema(object_in(card["parameters"]))
    aliases = field_names(properties_of(schema))
    renamed_fields = {alias: field for field, alias in aliases.items() if alias != field}

    def tool(parameters: Schema, lines: list[str]) -> Tool:
        return Tool(names[skill], "\n".join(filter(None, lines)), parameters, skill, renamed_fields)

    full = _renamed(schema, aliases)
    bare = _renamed(_without_descriptions(schema), aliases)

    brief = [
        clip(description, BRIEF),
        _line("Use when", texts("use_when")[:1]),
        _line("Not for", texts("not_for")[:1]),
    ]
    prerequisites = ", ".join(names[it] for it in texts("call_first") if it in names)
    whole = [
        description,
        _line("Use when", texts("use_when")),
        _line("Not for", texts("not_for")),
        _line("Call first", [prerequisites] if prerequisites else []),
    ]
    guided = [*whole, str(card.get("guidance", ""))]
    examples = _line("Example requests", [f'"{it}"' for it in texts("utterances")])

    return [
        tool(bare, brief),
        tool(bare, whole),
        tool(full, whole),
        tool(full, guided),
        tool(full, [*guided, examples]),
    ]


def _line(label: str, texts: Sequence[str]) -> str:
    sentences = [f"{text}." if text[-1:].isalnum() else text for text in texts]
    return f"{label}: {' '.join(sentences)}" if texts else ""


def _without_descriptions(schema: Schema) -> Schema:
    bare = deepcopy(schema)
    for part in each_schema(bare):
        part.pop("description", None)
    return bare


def _renamed(schema: Schema, aliases: Mapping[str, str]) -> Schema:
    fields = {}
    for name, part in properties_of(schema).items():
        if aliases[name] != name:
            # A renamed field shows its real name, since the router's errors use that, and the
            # alias of a Chinese name keeps nothing of it.
            part = dict(object_in(part))
            part["description"] = f"({name}) {part.get('description', '')}".strip()
        fields[aliases[name]] = part

    renamed = {**schema, "properties": fields}
    if "required" in schema:
        renamed["required"] = [aliases[name] for name in required_of(schema)]
    return renamed
