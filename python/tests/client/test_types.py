"""Holds what the package says of the wire to the schemas that the mesh publishes."""

import json
import subprocess
import typing
from collections.abc import Mapping, Sequence

import pytest
from typing_extensions import is_typeddict

from skillmesh import Failure, Manifest, MeshError
from skillmesh._answer import CallSuccess
from skillmesh._client import messages
from skillmesh._errors import CATALOGUE

from ..support.stage import REPOSITORY

KINDS = {str: "string", int: "integer", float: "number", bool: "boolean"}


def schema(name):
    return json.loads((REPOSITORY / f"dist/schemas/{name}.json").read_text())


def data_of(name):
    return schema(f"{name}-answer")["anyOf"][0]["properties"]["data"]


def assert_fits(hint, schema):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)

    if Failure in arguments:
        assert "allOf" in schema
    elif origin is typing.Union:
        assert len(arguments) == len(schema["anyOf"])
        for argument, branch in zip(arguments, schema["anyOf"]):
            assert_fits(argument, branch)
    elif origin is typing.Literal:
        assert set(arguments) == set(schema["enum"])
    elif origin in (list, Sequence):
        assert_fits(arguments[0], schema["items"])
    elif origin in (dict, Mapping):
        assert schema["type"] == "object"
    elif is_typeddict(hint):
        assert hint.__required_keys__ == set(schema["required"])
        assert_fields_fit(typing.get_type_hints(hint), schema["properties"])
    else:
        assert KINDS[hint] == schema["type"]


def assert_fields_fit(hints, properties):
    assert hints.keys() == properties.keys()
    for name, hint in hints.items():
        assert_fits(hint, properties[name])


@pytest.mark.parametrize(
    ("hint", "schema"),
    [
        (messages.Shortlist, data_of("find")),
        (messages.Lesson, data_of("feedback")),
        (messages.SkillPage, data_of("list")),
        (Manifest, data_of("describe")),
        (messages.Job, data_of("job")),
        (messages.Decision, data_of("decision")),
        (messages.CredentialList, data_of("credential")["anyOf"][0]),
        (messages.CredentialLink, data_of("credential")["anyOf"][2]),
        (messages.Revoked, data_of("credential")["anyOf"][4]),
        (messages.User, schema("invoke")["properties"]["on_behalf_of"]),
        (messages.JobOp, schema("job")["properties"]["op"]),
        (messages.ContextOp, schema("context")["properties"]["op"]),
        (messages.Zone, schema("context")["properties"]["zone"]),
    ],
)
def test_data(hint, schema):
    assert_fits(hint, schema)


@pytest.mark.parametrize(
    ("options", "name", "not_options"),
    [
        (messages.InvokeOptions, "invoke", "skill input id via resend_key resent sent_at"),
        (messages.FindOptions, "find", "query"),
        (messages.ContextOptions, "context", "op zone sent_at"),
    ],
)
def test_options(options, name, not_options):
    # Python 3.9 cannot evaluate `str | None`.
    texts = {key.rstrip("_"): it.__forward_arg__ for key, it in options.__annotations__.items()}
    hints = {key: eval(it.removesuffix(" | None"), vars(messages)) for key, it in texts.items()}
    properties = schema(name)["properties"]
    for key in (*not_options.split(), "on_behalf_of"):
        del properties[key]

    assert_fields_fit(hints, properties)


def test_an_answer_has_an_attribute_for_each_field():
    outcome, facts = schema("invoke-answer")["anyOf"][0]["allOf"]
    fields = {"ok", "data", "error", *facts["properties"]} - {"id", "effect_report"}

    def attributes(kind):
        return {name for name in dir(kind) if name[0] != "_" and not hasattr(dict, name)}

    assert attributes(CallSuccess) == attributes(Failure) == fields
    assert attributes(MeshError) == set(outcome["anyOf"][1]["properties"]["error"]["properties"])


def test_the_error_codes_are_those_of_the_mesh():
    script = "import('./dist/contracts/errors.js').then((it) => JSON.stringify(it.ERROR_CATALOGUE))"
    printed = subprocess.check_output(["node", "-e", f"{script}.then(console.log)"], cwd=REPOSITORY)

    assert {code: it._asdict() for code, it in CATALOGUE.items()} == json.loads(printed)
