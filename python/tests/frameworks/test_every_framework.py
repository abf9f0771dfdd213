"""What docs/python-tools.md promises of all three adapters."""

import importlib
import sys
from contextlib import suppress
from functools import partial

import pytest
from agents import ModelBehaviorError

from skillmesh.langchain import FindError

from ..support.model import Call
from .chats import AgentsSDK, LangChain, PydanticAI

WHERE = "Where is my order?"
ADA = {"on_behalf_of": {"id": "ada"}, "session_id": "s1"}


@pytest.fixture(params=[LangChain, PydanticAI, AgentsSDK])
def start(request, mesh):
    """Starts a conversation."""
    return partial(request.param, mesh)


def refund(shop, **more):
    return Call("refund_order", {"order_id": shop.order, **more})


def note(shop, id=None):
    return Call("orders__note", {"order_id": shop.order}, id)


def refund_written(shop, rest):
    return Call("refund_order", f'{{"order_id": "{shop.order}", "amount": {rest}')


class TestShortlist:
    async def test_a_failed_find_ends_the_run_before_the_model_is_asked(self, start, model):
        with pytest.raises(FindError, match="REQUEST_INVALID") as raised:
            await start(top_k=1000).say(WHERE)

        assert not raised.value.error.retryable
        assert model.requests == []

    async def test_a_short_reply_still_finds_the_skill(self, start, model):
        model.will("Shall I?", "Done.", "Hello.")
        chat = start()
        await chat.say("Take a photo.")
        await chat.say("yes, do it")
        await start().say("yes, do it")

        assert [list(it.tools) for it in model.requests[:2]] == [["take_photo"]] * 2
        assert "tools" not in model.requests[2].body

    async def test_a_skill_of_an_earlier_turn_neither_runs_nor_ends_the_run(
        self, start, shop, model
    ):
        model.will(note(shop), "Noted.", *(note(shop) for _ in range(3)), "I cannot.")
        chat = start()
        await chat.say(WHERE)
        await chat.say("Again.", request="Take a photo.")

        assert ["orders__note" in it for it in model.requests[-1].outputs] == [False, *[True] * 3]
        assert len(shop.runs("orders.note")) == 1

    async def test_the_next_user_of_a_conversation_has_a_shortlist_of_their_own(
        self, start, shop, model
    ):
        model.will(note(shop), "Noted.", note(shop), "Noted.")
        chat = start(request=WHERE)
        for user in ("ada", "bob"):
            await chat.say("Hello.", on_behalf_of={"id": user})

        found = [(it["user"], it["decision_id"]) for it in shop.events("route.decided")]
        assert [(it["user"], it["decision_id"]) for it in shop.events("call")] == found
        assert [user for user, _ in found] == ["ada", "bob"]


class TestCalls:
    async def test_failures_go_to_the_model_and_end_no_run(self, start, shop, model):
        model.will(*(Call("cancel_order", {"order_id": shop.order}) for _ in range(3)))
        model.will(Call("get_order", {}), "Sorry.")
        await start().say(WHERE)

        assert model.codes == [*["ALREADY_SHIPPED"] * 3, "INPUT_MISSING_FIELD"]
        assert model.requests[-1].results[0]["error"]["suggestion"] == "Offer a return."

    async def test_streamed_arguments_that_are_cut_off_never_run(self, start, shop, model):
        model.will([refund_written(shop, it) for it in ("1", '"1', "1, oops}")], "Sorry.")
        await start(streamed=True).say(WHERE)

        assert model.codes == ["INPUT_INVALID_FORMAT"] * 3
        assert shop.runs("refund_order") == []

    async def test_streamed_numbers_keep_their_digits_through_a_pause(self, start, shop, model):
        amounts = [str(2**64 - 1), str(10**30 + 1), "50.1234567890123456789", "50.1234567890123"]
        model.will([refund_written(shop, f"{it}}}") for it in amounts], "Refunded.")
        chat = start(streamed=True)
        for approval in await chat.say(WHERE):
            shop.approve(approval["approval_id"])
        await chat.resume()

        assert model.requests[-1].outputs == [f'{{"data":{{"refunded":{it}}}}}' for it in amounts]

    async def test_a_counted_id_is_a_new_call_in_each_conversation(self, start, shop, model):
        for id in ("call_0", "call_0", "call_orders__note", "call_orders__note"):
            model.will(note(shop, id), "Noted.")
            await start().say(WHERE)

        assert len(shop.runs("orders.note")) == 4

    async def test_a_cached_reply_is_a_new_call_for_each_session_and_user(self, start, shop, model):
        cached = note(shop)
        model.new_id = lambda prefix: f"{prefix}Xk29fLq8Zr4TbN71"
        for other in ({}, {"session_id": "s2"}, {"on_behalf_of": {"id": "bob"}}):
            model.will(cached, "Noted.")
            await start(**ADA | other).say(WHERE)

        assert len(shop.runs("orders.note")) == 3

    async def test_a_skills_name_on_the_mesh_gets_past_no_review(self, start, shop, model):
        model.will(Call("orders.note", {"order_id": shop.order}), "Sorry.")
        with suppress(ModelBehaviorError):
            await start(review="orders__note").say(WHERE)

        assert "orders__note" in model.requests[0].tools
        assert shop.events("call") == []


class TestApprovals:
    async def test_a_denied_or_expired_call_is_an_error_for_the_model(self, start, shop, model):
        model.will([refund(shop), Call("void_voucher", {"order_id": shop.order})], "Sorry.")
        chat = start()
        ids = {it["skill"]: it["approval_id"] for it in await chat.say("Refund. Void a voucher.")}
        shop.deny(ids["refund_order"], "Already refunded.")
        shop.wait_until_expired(ids["void_voucher"])

        assert not await chat.resume()
        assert model.codes == ["APPROVAL_DENIED", "APPROVAL_EXPIRED"]
        assert "Already refunded." in model.requests[-1].outputs[0]
        assert shop.pending() == []

    @pytest.mark.parametrize("is_next_turn", [False, True])
    async def test_a_respelt_repeat_of_a_rejected_call_pauses_unsent(
        self, start, shop, model, is_next_turn
    ):
        model.will(refund(shop), *["As you wish."] * is_next_turn, refund(shop, amount="50.0"))
        chat = start()
        [approval] = await chat.say(WHERE)
        shop.approve(approval["approval_id"])

        [again] = await chat.resume(False) or await chat.say("Well?")
        assert again["approval_id"] == approval["approval_id"]
        assert shop.runs("refund_order") == []

        model.will("Refunded.")
        assert not await chat.resume()
        assert len(shop.runs("refund_order")) == 1

    async def test_a_call_may_need_several_approvals_in_turn(self, start, shop, model):
        model.will(Call("close_account", {"order_id": shop.order}), "Closed.")
        chat, approved = start(), []
        pauses = await chat.say("Close my account.")

        while pauses:
            [pending] = shop.pending()
            assert pauses[0]["approval_id"] == pending["approval_id"]
            shop.approve(pending["approval_id"])
            approved.append(pending["skill"])
            pauses = await chat.resume()

        assert approved == ["close_account", "refund_order", "close_account"]
        assert model.requests[-1].results[0]["data"] == {"closed": True}
        assert len(shop.runs("refund_order")) == 1

    @pytest.mark.parametrize("review", [None, "orders__note"])
    async def test_only_its_user_and_session_resume_a_call(self, start, shop, model, review):
        model.will(note(shop) if review else refund(shop), "Done.")
        chat = start(review=review)
        await chat.say(WHERE, **ADA)
        for pending in shop.pending():
            shop.approve(pending["approval_id"])

        for other in (ADA | {"on_behalf_of": {"id": "bob"}}, ADA | {"session_id": "s2"}, {}):
            with pytest.raises(Exception, match="another user or session"):
                await chat.resume(**other)
        assert shop.events("call.completed") == []

        await chat.resume(**ADA)
        assert [it["user"] for it in shop.events("call.completed")] == ["ada"]

    async def test_stored_state_does_not_get_round_tags(self, start, shop, model):
        model.will(refund(shop), "Sorry.")
        chat = start()
        [approval] = await chat.say(WHERE)
        shop.approve(approval["approval_id"])
        await chat.resume(tags=["kitchen"])

        assert model.codes == ["SKILL_NOT_FOUND"]
        assert shop.runs("refund_order") == []


@pytest.mark.parametrize(
    ("extra", "module"),
    [
        ("langchain", "langgraph.constants"),
        ("pydantic-ai", "pydantic_ai"),
        ("openai-agents", "agents"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, extra, module):
    adapter = f"skillmesh.{extra.replace('-', '_')}"
    monkeypatch.setitem(sys.modules, module, None)
    for name in [it for it in sys.modules if it.startswith(adapter)]:
        monkeypatch.delitem(sys.modules, name)

    with pytest.raises(ImportError, match=rf"skillmesh\[{extra}\]"):
        importlib.import_module(adapter)
