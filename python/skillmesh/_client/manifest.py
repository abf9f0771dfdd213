"""A manifest as `describe` gives it. `docs/manifest.md` explains the fields."""

from typing import Any, Literal, TypedDict, Union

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
        "input_schema": dict[str, Any],
        "input_rules": dict[str, Any],
        "parses_input": bool,
        "bind": dict[str, Any],
        "examples": list[dict[str, Any]],
        "output_schema": dict[str, Any],
        "errors": list[str],
        "external_schemas": bool,
        "timeout_ms": int,
        "read_only": bool,
        "idempotent": bool,
        "confirm": Union[bool, str],
        "confirm_ttl_ms": int,
        "async": bool,
        "retry": dict[str, Any],
        "breaker": Union[bool, dict[str, Any]],
        "fallback": str,
        "max_concurrency": int,
        "cache_ttl_ms": int,
        "rate_limit": dict[str, Any],
        "isolation": Union[bool, dict[str, Any]],
        "calls": list[str],
        "context": dict[str, Any],
        "allow": list[str],
        "config": dict[str, Any],
        "metrics": dict[str, Any],
        "slo": dict[str, Any],
        "capture": Union[bool, Literal["input", "output"]],
        "audit": Literal["none", "summary", "full"],
        "endpoint": Union[str, dict[str, Any]],
        "credential": str,
        "workflow": dict[str, Any],
        "agent_skill": dict[str, Any],
    },
    total=False,
)


class Manifest(_Optional):
    name: str
    description: str
