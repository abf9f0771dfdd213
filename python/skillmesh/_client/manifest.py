"""A manifest as `describe` gives it. `docs/manifest.md` explains the fields."""

from typing import Literal, TypedDict, Union

# Two of the keys cannot be written in a class.
_Optional = TypedDict(
    "_Optional",
    {
        "$schema": str,
        "version": str,
        "title": str,
        "owner": str,
        "tags": list[str],
        "layer": Literal["foundation", "domain", "composite"],
        "category": Literal["atomic", "perception", "operation", "reasoning", "composite"],
        "use_when": list[str],
        "not_for": list[str],
        "utterances": list[str],
        "guidance": str,
        "priority": int,
        "call_first": list[str],
        "input_schema": dict[str, object],
        "input_rules": dict[str, object],
        "parses_input": bool,
        "bind": dict[str, object],
        "examples": list[dict[str, object]],
        "output_schema": dict[str, object],
        "errors": list[str],
        "external_schemas": bool,
        "timeout_ms": int,
        "read_only": bool,
        "idempotent": bool,
        "confirm": Union[bool, str],
        "confirm_ttl_ms": int,
        "async": bool,
        "retry": dict[str, object],
        "breaker": Union[bool, dict[str, object]],
        "fallback": str,
        "max_concurrency": int,
        "cache_ttl_ms": int,
        "rate_limit": dict[str, object],
        "isolation": Union[bool, dict[str, object]],
        "calls": list[str],
        "context": dict[str, object],
        "allow": list[str],
        "config": dict[str, object],
        "metrics": dict[str, object],
        "slo": dict[str, object],
        "capture": Union[bool, Literal["input", "output"]],
        "audit": Literal["none", "summary", "full"],
        "endpoint": Union[str, dict[str, object]],
        "credential": str,
        "workflow": dict[str, object],
        "agent_skill": dict[str, object],
    },
    total=False,
)


class Manifest(_Optional):
    name: str
    description: str
