"""The vectors that hold an offer to the TypeScript one."""

import dataclasses
import re

import pytest

from skillmesh._answer import Failure, as_answer
from skillmesh._json import decode, encode
from skillmesh._offer import Image, Offer, ToolCall, read_arguments
from skillmesh._offer.names import field_names, tool_names
from skillmesh._offer.offer import tools_of
from skillmesh._offer.portable_pattern import is_portable_pattern
from skillmesh._offer.portable_schema import portable_schema
from skillmesh._offer.result import result_of

from ..support.stage import REPOSITORY

text = (REPOSITORY / "test/vectors/offer.json").read_text(encoding="utf-8")
VECTORS = decode(re.sub(r"<(\d+) (.)>", lambda it: it[2] * int(it[1]), text))


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.get("about"))


@each(VECTORS["names"])
def test_tool_names(case):
    assert tool_names(case["skills"], case["reserved"]) == case["names"]


@each(VECTORS["fields"])
def test_field_names(case):
    assert field_names(case["fields"]) == case["names"]


def test_patterns():
    portable, other = VECTORS["patterns"]["portable"], VECTORS["patterns"]["other"]
    assert list(filter(is_portable_pattern, portable + other)) == portable


@each(VECTORS["schemas"])
def test_schemas(case):
    # As text, since the order of fields counts, and True == 1.
    assert encode(portable_schema(case["schema"])) == encode(case["portable"])


@each(VECTORS["tools"]["budgets"])
def test_tools(case):
    offer = Offer(tools_of(VECTORS["tools"]["cards"], case["max_tokens"]))
    shown = [
        {"name": it.name, "description": it.description, "parameters": it.parameters}
        for it in offer.tools
    ]

    assert shown == case["tools"]
    assert Offer.loads(offer.dumps()) == offer


@each(VECTORS["keys"])
def test_keys(case):
    call = ToolCall(case["id"], case["name"], case["arguments"], case["reply"], case["position"])
    input, _ = read_arguments(call.arguments)

    assert call.key(call.name, input, case["session_id"]) == case["key"]


@each(VECTORS["arguments"])
def test_arguments(case):
    read = read_arguments(case["text"])

    if "code" in case:
        assert isinstance(read, Failure) and read.error.code == case["code"]
    else:
        assert read == (case["input"], case["warnings"])


@each(VECTORS["results"])
def test_results(case):
    result = result_of(as_answer(case["answer"]), images=True)
    parts = result.parts and [
        dataclasses.asdict(part) if isinstance(part, Image) else part for part in result.parts
    ]

    assert (result.text, parts) == (case["text"], case["parts"])
