"""What one call of a decorated function can do, and what its failure costs."""

import sys

import pytest

from skillmesh._json import encode
from skillmesh._runner.worker import SUCCESS

DENIAL = {"code": "POLICY_DENIED", "message": "Not to the boss."}


def begun(tools, what):
    return tools.data("has_begun", {"gate": what})


@pytest.mark.parametrize("skill", ["raise_sync", "raise_async", "raise_in_task"])
@pytest.mark.parametrize(
    ("what", "says"),
    [
        ("exit", "SystemExit: 3"),
        ("interrupt", "KeyboardInterrupt"),
        ("cancelled", "CancelledError"),
        ("stop", "StopIteration"),
        ("unprintable", "Unprintable"),
        ("codeless", "Codeless"),
        ("validation", "ValidationError: 1 validation error"),
    ],
)
def test_whatever_is_raised_is_that_calls_crash(tools, skill, what, says):
    result = tools.call(skill, {"what": what})

    assert result["error"]["code"] == "EXECUTION_ERROR"
    assert says in result["error"]["message"]
    assert "started" not in result

    stack = tools.logged(msg="skill_crashed", call_id=result["id"])["err"]["stack"]
    assert "tools.py" in stack
    assert "/skillmesh/" not in stack and "/asyncio/" not in stack


@pytest.mark.skipif(sys.version_info < (3, 11), reason="TaskGroup is new in 3.11")
def test_a_group_gives_its_skill_error_unless_it_holds_a_crash(tools):
    declared = tools.call("raise_in_group", {"all": ["declared", "declared"]})
    assert declared["error"] == {"code": "NO", "message": "Refused."}

    mixed = tools.call("raise_in_group", {"all": ["declared", "validation"]})
    assert "ValidationError" in mixed["error"]["message"]
    assert "/asyncio/" not in tools.logged(call_id=mixed["id"])["err"]["stack"]


@pytest.mark.parametrize("what", ["exit", "declared"])
def test_a_forgotten_tasks_error_is_logged_under_the_call_that_made_it(tools, what):
    result = tools.call("forget_task", {"what": what})
    assert result["ok"]
    tools.data("collect")

    line = tools.logged(msg="Task exception was never retrieved", call_id=result["id"])
    assert line["key"] == "forget_task@1"


def test_a_skill_cannot_stop_the_loop(tools):
    assert tools.call("stop_loop")["ok"]


def test_ctx_knows_its_call_and_skill_in_any_thread(tools):
    id = tools.call("log_elsewhere")["id"]

    assert tools.logged(call_id=id, key="log_elsewhere@1", level=40)["odd"] == "{1}"
    assert tools.all(op="count") == [
        {"op": "count", "name": "things", "by": 2, "key": "log_elsewhere@1"}
    ]


def test_a_fork_keeps_off_the_channel(tools):
    assert tools.data("fork") is True
    assert not tools.lines(msg="from a fork")


def test_a_nested_call_gives_an_answer_that_is_also_a_dict(tools):
    id = tools.request("nest")
    question = tools.expect(op="invoke", parent=id)
    assert question["invocation"] == {"skill": "nest", "input": {}, "async": True}

    tools.answer(question, ok=True, data=7)
    assert tools.result(id)["data"] == [True, 7]

    id = tools.request("nest_async")
    tools.answer(tools.expect(op="invoke", parent=id), ok=False, error=DENIAL)
    assert tools.result(id)["data"] == "POLICY_DENIED"


def test_invoke_on_the_loop_names_ainvoke_and_sends_nothing(tools):
    result = tools.call("nest_by_mistake")

    assert "await ctx.ainvoke" in result["error"]["message"]
    assert not tools.all(op="invoke", parent=result["id"])


def test_input_that_does_not_parse_is_refused_before_check(tools):
    result = tools.call("mail", {"to": "ada", "copies": "many"})

    assert (result["error"]["code"], result["started"]) == ("INPUT_INVALID_FORMAT", False)
    assert result["error"]["details"]["fields"][0]["field"] == "copies"
    assert begun(tools, "checked ada") == 0


def test_a_guarded_input_that_parsing_changes_needs_a_yes_before_check(tools):
    assert tools.data("mail", {"to": "bob", "copies": 2}, guarded=True) == 2
    assert tools.data("mail", {"to": "BOB"}) == 1
    assert not tools.all(op="parsed")

    id = tools.request("mail", {"to": "Boss", "copies": 1}, guarded=True)
    question = tools.expect(op="parsed", parent=id)
    assert question["input"] == {"to": "boss"}

    tools.answer(question, ok=False, error=DENIAL)
    assert (tools.result(id)["error"], tools.result(id)["started"]) == (DENIAL, False)
    assert begun(tools, "checked boss") == 0

    id = tools.request("mail", {"to": "Boss"}, guarded=True)
    tools.answer(tools.expect(op="parsed", parent=id), ok=True)
    assert tools.result(id)["ok"]
    assert begun(tools, "mailed boss") == 1


def test_a_dry_run_is_checked_and_an_undo_is_parsed(tools):
    account = tools.data("mail", {"to": "Eve"}, op="dry_run")
    assert account == {"summary": "Would call mail with this input.", "input": {"to": "Eve"}}

    assert tools.data("mail", {"to": "Eve"}, op="compensate") is None
    assert [begun(tools, f"{it} eve") for it in ("checked", "mailed", "undid")] == [1, 0, 1]
    assert tools.call("fork", op="compensate")["started"] is False


def test_output_that_cannot_be_sent_costs_that_call_alone(tools):
    assert tools.call("mail", {"to": "a", "copies": 0})["error"]["code"] == "OUTPUT_INVALID"
    assert tools.call("unwritable")["error"]["code"] == "OUTPUT_INVALID"

    huge = tools.call("repeat", {"text": "\0", "times": 12_000_000})
    assert huge["error"]["code"] == "PAYLOAD_TOO_LARGE"


def test_a_success_has_the_form_that_the_python_runner_passes_on_unparsed(tools):
    result = tools.call("repeat", {"text": "a", "times": 1})
    assert SUCCESS.match(encode(result).encode())[1].decode() == result["id"]


def test_a_skill_that_is_not_set_up_is_unavailable(tools):
    result = tools.call("nothing")
    assert (result["error"]["code"], result["started"]) == ("SKILL_UNAVAILABLE", False)
    assert "no skill called nothing" in tools.set_up("nothing")["message"]
