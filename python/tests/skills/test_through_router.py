import datetime
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from skillmesh import connect_sync

from ..support.manual import examples
from ..support.processes import eventually
from . import sample


@pytest.fixture(scope="module")
def mesh(shared_stage):
    stock, bank, folder_form = examples("docs/python.md")
    manual = shared_stage.write(
        {
            "shop_skills.py": f"{stock}\n{bank}",
            "count/execute.py": folder_form,
            "count/skill.yaml": "{name: count, description: Counts., errors: [ITEM_NOT_FOUND]}",
        }
    )
    runner = shared_stage.node_runner(manual, Path(sample.__file__))

    with connect_sync(server=shared_stage.server) as mesh:
        eventually(lambda: mesh.describe("withdraw").ok and mesh.describe("sign_in").ok)
        assert not [it for it in runner.lines if "skill_rejected" in it]
        yield mesh


def data_of(answer):
    assert answer.ok, answer.error
    assert answer.warnings == []
    return answer.data


def test_the_examples_of_the_manual(mesh):
    assert data_of(mesh.invoke("get_stock", {"item": "bolt"})) == {"count": 12, "warehouse": "main"}
    assert mesh.invoke("get_stock", {"item": "nut"}).error.code == "ITEM_NOT_FOUND"

    sent = {"account": "ann", "amount": "60.50"}
    assert (
        data_of(mesh.invoke("withdraw", sent, dry_run=True))["summary"] == "Would withdraw 60.50."
    )
    assert data_of(mesh.invoke("withdraw", sent)) == "39.50"
    assert "amount: expected at most the account's" in mesh.invoke("withdraw", sent).error.message

    assert data_of(mesh.invoke("count", {"item": "widget"})) == {"in_stock": 12}
    assert mesh.invoke("count", {"item": "gadget"}).error.code == "ITEM_NOT_FOUND"


FINITE = {"allow_nan": False, "allow_infinity": False}
POINTS = st.builds(sample.Point, st.floats(**FINITE))
LEAVES = st.builds(sample.Tree, name=st.text())
VALUES = {
    "text": st.text('aé😀"\\\n\0'),
    "float": st.floats(**FINITE),
    "decimal": st.decimals(**FINITE),
    "timedelta": st.timedeltas(datetime.timedelta(-9999), datetime.timedelta(9999)),
    "mapping": st.dictionaries(st.integers(), st.lists(POINTS)),
    "tree": st.builds(sample.Tree, name=st.text(), children=st.lists(LEAVES)),
    "pet": st.builds(sample.Cat) | st.builds(sample.Dog),
}


@pytest.mark.parametrize("name", sample.ECHOED)
@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_whatever_pydantic_writes_goes_there_and_back(mesh, name, data):
    adapter = TypeAdapter(dict if name == "address" else sample.ECHOED[name])
    value = data.draw(VALUES[name] if name in VALUES else st.from_type(sample.ECHOED[name]))
    echoed = data_of(mesh.invoke(f"echo_{name}", {"it": adapter.dump_python(value, mode="json")}))
    assert adapter.validate_python(echoed) == value


@pytest.mark.parametrize("name", sample.TAKEN)
def test_the_router_lets_in_what_pydantic_takes(mesh, name):
    _, sent, expected = sample.TAKEN[name]
    assert data_of(mesh.invoke(f"echo_{name}", {"it": sent})) == expected


@pytest.mark.parametrize("name", sample.GIVEN)
def test_the_router_lets_out_what_pydantic_writes(mesh, name):
    assert data_of(mesh.invoke(f"give_{name}")) == sample.GIVEN[name][2]


@pytest.mark.parametrize(
    ("name", "sent"), [("stripped", " abcd "), ("word", "a b"), ("late_bound", 0)]
)
def test_pydantic_checks_what_the_router_does_not(mesh, name, sent):
    error = mesh.invoke(f"echo_{name}", {"it": sent}).error
    assert (error.code, error.details["fields"][0]["field"]) == ("INPUT_INVALID_FORMAT", "it")


def test_a_long_number_keeps_its_digits(mesh):
    digits = "12345678901234567890.123456789"
    assert data_of(mesh.invoke("echo_decimal", {"it": Decimal(digits)})) == digits
    assert data_of(mesh.invoke("echo_int", {"it": 2**63 - 1})) == 2**63 - 1


def test_a_wrong_result(mesh):
    error = mesh.invoke("give_wrong").error
    assert error.code == "OUTPUT_INVALID"
    assert "lives: Input should be a valid integer" in error.message


def test_a_misspelt_field_is_refused(mesh):
    assert "notify" in mesh.invoke("update", {"change": {}, "notfy": True}).error.message
    assert "active" in mesh.invoke("update", {"change": {"activ": False}}).error.message


def test_a_field_that_was_not_sent_stays_unset(mesh):
    assert data_of(mesh.invoke("update", {"change": {"active": False}})) == {"active": False}


def test_neither_a_validator_nor_a_default_evades_a_guard(mesh):
    def send(to):
        return mesh.invoke("send", {"mail": {"To": to, "on": "2020-01-02"}})

    assert data_of(send("Ann")) == "ann"
    assert send("boss").error.code == "CONFIRMATION_REQUIRED"
    assert send("Boss").error.code == "INPUT_INVALID_FORMAT"

    assert data_of(mesh.invoke("pay", {"amount": 19.9})) == "19.9"
    assert mesh.invoke("pay").error.code == "INPUT_OUT_OF_RANGE"


@pytest.mark.parametrize("amount", [900, "900", "900.0", "9e2", " 900", "7", "0.10"])
def test_a_decimal_is_a_number_to_a_condition(mesh, amount):
    assert mesh.invoke("barred", {"a": amount}).error.code == "CONFIRMATION_REQUIRED"


@pytest.mark.parametrize("amount", ["+900", "0900", "9_00", "٩٠٠", "900.", ".1"])
def test_an_odd_spelling_of_a_decimal_evades_no_condition(mesh, amount):
    assert mesh.invoke("barred", {"a": amount}).error.code == "INPUT_INVALID_FORMAT"


def test_a_decimal_as_text_passes_a_guard_that_it_meets(mesh):
    for amount in ("901", "+901", "900.00000000000000000001"):
        data_of(mesh.invoke("barred", {"a": amount}))
    for amount in (900, "900", "900.00", "9E+2"):
        data_of(mesh.invoke("expected", {"a": amount}))

    assert mesh.invoke("expected", {"a": "5"}).error.code == "CONFIRMATION_REQUIRED"
    assert mesh.invoke("expected", {"a": "6"}).error.code == "INPUT_OUT_OF_RANGE"


@pytest.mark.parametrize("guards", sample.ORDER_GUARDS)
def test_an_ordinary_model_passes_the_guards_that_it_meets(mesh, guards):
    def order(*orders):
        return mesh.invoke(f"order_{guards}", {"orders": orders})

    full = {"link": "https://example.com", "at": "2021-01-02T23:00:00.120-02:00", "cat": {}}
    models = sample.Order(price="19.90", **full), sample.Order(price="1E+2")
    assert data_of(order(*models)) == ["19.90", "1E+2"]

    by_hand = {**full, "price": 100, "rate": 0.1, "cat": {"lives": 9}}
    assert data_of(order(by_hand)) == ["100"]

    for price in ("100.01", "-500"):
        assert order({**by_hand, "price": price}).ok == (guards == "unrelated")


def test_a_second_name_for_a_field_evades_no_guard(mesh):
    sent = {"Amount": 1, "note": "a"}
    assert data_of(mesh.invoke("transfer", {"it": sent})) == {"amount": 1, "note": "a"}
    assert (
        mesh.invoke("transfer", {"it": {**sent, "amount": 900}}).error.code
        == "INPUT_INVALID_FORMAT"
    )


def test_a_secret_stays_out_of_answers(mesh):
    asked = mesh.invoke("sign_in", {"login": {"pin": "98765432101"}})
    assert asked.error.code == "CONFIRMATION_REQUIRED"
    assert "98765432101" not in str(asked)

    refused = mesh.invoke("sign_in", {"login": {"pin": "Hunter2"}})
    assert "login.pin: invalid literal" in refused.error.message
    assert "Hunter2" not in str(refused)

    crashed = mesh.invoke("look_up", {"key": "Hunter2"}).error
    assert (crashed.code, "KeyError" in crashed.message) == ("EXECUTION_ERROR", True)
    assert "hunter2" not in crashed.message.lower()
