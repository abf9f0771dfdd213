"""test/extended/python/runner-vectors.test.ts holds the Node runner to the same cases."""

import json

import pytest

from skillmesh._runner import bound_values
from skillmesh._runner.config import Config
from skillmesh._runner.masking import Secrets
from skillmesh._runner.privacy import Privacy

from ..support.stage import REPOSITORY

VECTORS = json.loads((REPOSITORY / "test/vectors/runner-secrets.json").read_text("utf-8"))


@pytest.mark.parametrize("case", VECTORS["config"], ids=lambda it: it["name"])
def test_config(case):
    config = Config(case["config"], case["environment"])

    assert (config.fault, config.secrets) == (case.get("fault"), case["secrets"])
    assert config.fault or config.filled == case["filled"]


@pytest.mark.parametrize("case", VECTORS["secrets"])
def test_secrets(case):
    assert Secrets([case["secret"]]).mask(case["text"]) == case["masked"]


@pytest.mark.parametrize("case", VECTORS["errors"])
def test_errors(case):
    assert Secrets([case["secret"]]).mask_error(case["error"]) == case["masked"]


@pytest.mark.parametrize("case", VECTORS["private_fields"])
def test_private_fields(case):
    assert bound_values.private_fields(case) == case["fields"]


@pytest.mark.parametrize("case", VECTORS["bound"])
def test_bound_values(case):
    privacy = Privacy()
    privacy.bound.release(privacy.bound.hold({"field": case["value"]}, ["field"]))

    assert privacy.mask(case["text"]) == case["masked"]


def test_a_secret_is_found_as_python_prints_it():
    secret = 'it\'s "é"\x07'

    assert Secrets([secret]).mask(f"{[secret, secret.encode()]}") == "['***', b'***']"


def test_only_the_last_ended_calls_are_remembered_and_all_in_flight():
    privacy = Privacy()
    privacy.bound.hold({"id": "running"}, ["id"])

    for number in range(1000, 1001 + bound_values.MOST_ENDED):
        privacy.bound.release(privacy.bound.hold({"id": number}, ["id"]))
    assert privacy.mask("running 1000 1001") == "*** 1000 ***"
