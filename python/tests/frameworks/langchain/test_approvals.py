import asyncio
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from ...support.model import Call
from .tools import (
    ORDER,
    PER_USER,
    Chat,
    as_agent,
    as_graph,
    both_ways,
    note,
    refund,
    within,
)


class TestApprovals:
    @pytest.mark.parametrize(
        ("build", "method"),
        [(as_agent, "invoke"), (as_agent, "astream"), (as_graph, "stream"), (as_graph, "ainvoke")],
    )
    def test_a_call_runs_once_when_the_approver_has_approved(self, chat, shop, model, method):
        own_runs = []

        @tool
        def ring() -> str:
            """Rings a bell."""
            own_runs.append("ring")
            return "{}"

        model.will([note(shop), refund(shop), Call("ring")], "Refunded.")
        chat = chat(method, tools=[ring])
        [pause] = chat.say(ORDER)

        [pending] = shop.pending()
        assert pause.value == {
            "approval_id": pending["approval_id"],
            "summary": f"Refund 50 for {shop.order}.",
            "skill": "refund_order",
            "input": {"order_id": shop.order},
            "expires_at": pending["expires_at"],
        }

        for value in [True, {"type": "approve"}]:
            assert [it.value for it in chat.resume(value)] == [pause.value]
        assert shop.runs("refund_order") == []

        shop.approve(pending["approval_id"])
        assert not chat.resume()
        assert model.codes == ["ok"] * 3
        assert len(shop.runs("refund_order")) == len(own_runs) == 1
        assert len(shop.events("call", skill="orders.note")) == 1

    def test_each_of_several_calls_has_its_own_interrupt(self, chat, shop, model):
        amounts = range(20, 25)
        model.will([refund(shop, amount=it) for it in amounts], "Done.")
        chat = chat()
        chat.config["max_concurrency"] = 2
        pauses = {it.value["input"]["amount"]: it for it in chat.say(ORDER)}

        for amount in amounts[1:]:
            shop.approve(pauses[amount].value["approval_id"])
        shop.deny(pauses[20].value["approval_id"], "Too much.")

        left = chat.resume({pauses[20].id: True, pauses[21].id: False, pauses[22].id: True})
        assert [it["amount"] for it in shop.runs("refund_order")] == [22]
        assert not chat.resume({it.id: True for it in left})

        assert model.codes == ["APPROVAL_DENIED"] * 2 + ["ok"] * 3
        assert "Too much." in model.requests[-1].outputs[0]
        assert sorted(it["amount"] for it in shop.runs("refund_order")) == list(amounts[2:])

    @pytest.mark.parametrize("method", ["invoke", "ainvoke"])
    def test_a_rejected_call_never_runs_nor_does_its_repeat(self, chat, shop, model, method):
        model.will(refund(shop), refund(shop), "As you wish.")
        chat = chat(method)
        [pause] = chat.say(ORDER)
        assert chat.resume(True)
        shop.approve(pause.value["approval_id"])

        assert chat.resume({"type": "reject", "message": "Changed my mind."})
        assert not chat.resume(False)
        assert model.codes == ["APPROVAL_DENIED"] * 2
        assert "Changed my mind." in model.requests[-1].outputs[0]
        assert shop.runs("refund_order") == []

    @pytest.mark.parametrize("node", ["model", "tools"])
    def test_a_rejection_outlasts_a_replay(self, chat, shop, model, node):
        model.will(refund(shop), "As you wish.", *[refund(shop)] * (node == "model"), "Refunded.")
        chat = chat()
        [pause] = chat.say(ORDER)
        shop.approve(pause.value["approval_id"])
        assert not chat.resume(False)

        assert [it.value for it in chat.replay(node)] == [pause.value]
        assert shop.runs("refund_order") == []

        assert not chat.resume(True)
        assert len(shop.runs("refund_order")) == 1

    def test_a_rejection_outlasts_a_step_that_is_dropped(self, chat, shop, model):
        model.will([refund(shop, amount=20), refund(shop, amount=30)], refund(shop, amount=20))
        chat = chat()
        pause, _ = chat.say(ORDER)
        shop.approve(pause.value["approval_id"])
        chat.resume({pause.id: False})

        assert [it.value for it in chat.say("Well?")] == [pause.value]
        assert shop.runs("refund_order") == []

    @pytest.mark.parametrize(("kept", "method"), [(None, "ainvoke"), (True, "invoke")])
    def test_a_subgraph_goes_on_where_it_paused(self, mesh, shop, model, kept, method):
        model.will(note(shop), refund(shop), "Refunded.")
        chat = Chat(within(as_agent(mesh, saver=kept), InMemorySaver()), method)
        [pause] = chat.say(ORDER)
        shop.approve(pause.value["approval_id"])

        assert not chat.resume()
        assert model.codes == ["ok", "ok"]
        assert len(shop.runs("orders.note")) == len(shop.runs("refund_order")) == 1

    def test_a_rejection_holds_when_a_subgraph_starts_again(self, mesh, shop, model):
        model.will(refund(shop), refund(shop), "As you wish.")
        chat = Chat(within(as_agent(mesh), InMemorySaver()))
        [pause] = chat.say(ORDER)
        shop.approve(pause.value["approval_id"])
        chat.graph.update_state(chat.config, {"messages": []})

        assert not chat.resume(False)
        assert model.codes == ["APPROVAL_DENIED"]
        assert shop.runs("refund_order") == []

    @pytest.mark.parametrize(("is_direct", "method"), [(True, "invoke"), (False, "ainvoke")])
    def test_a_subgraph_that_would_restart_never_pauses(self, mesh, shop, model, is_direct, method):
        model.will(refund(shop), "It needs approval.")
        inner = as_agent(mesh, saver=False) if is_direct else within(as_agent(mesh), False)

        assert not Chat(within(inner, InMemorySaver()), method).say(ORDER)
        assert model.codes == ["CONFIRMATION_REQUIRED"]

    @pytest.mark.parametrize("by_id", [False, True])
    def test_a_pause_outlasts_an_update_of_the_state(self, chat, shop, model, by_id):
        model.will(refund(shop), "As you wish.")
        chat = chat()
        [pause] = chat.say(ORDER)
        shop.approve(pause.value["approval_id"])
        chat.graph.update_state(chat.config, {"messages": []})

        assert not chat.resume({pause.id: False} if by_id else False)
        assert model.codes == ["APPROVAL_DENIED"]
        assert shop.runs("refund_order") == []

    def test_a_call_that_is_edited_while_paused_asks_anew(self, chat, shop, model):
        model.will(refund(shop))
        chat = chat()
        [pause] = chat.say(ORDER)
        shop.approve(pause.value["approval_id"])

        reply = chat.messages[-1]
        reply.tool_calls[0]["args"]["amount"] = 20
        chat.graph.update_state(chat.config, {"messages": [reply]})

        [again] = chat.run(None)
        assert again.value["input"]["amount"] == 20
        assert shop.runs("refund_order") == []

    def test_the_user_may_go_on_without_resuming(self, chat, shop, model):
        model.will(note(shop, "call_0"), refund(shop, "call_0"), "As you wish.")
        chat = chat()
        chat.say(ORDER)

        assert not chat.say("Never mind.")
        assert "has no result" in model.requests[-1].outputs[1]

    def test_an_unclear_resume_value_sends_nothing(self, chat, shop, model):
        model.will(refund(shop), "Done.")
        chat = chat()
        [pause] = chat.say(ORDER)
        shop.approve(pause.value["approval_id"])

        for value in ["no", {"decisions": [{"type": "reject"}]}]:
            [again] = chat.resume(value)
            assert "Resume with True" in again.value["error"]
        assert shop.runs("refund_order") == []

        assert not chat.resume()
        assert model.codes == ["ok"]

    def test_only_its_own_user_resumes_a_call(self, chat, shop, model):
        model.will(refund(shop), "Done.")
        chat = chat(context={"user": "ana"}, **PER_USER)
        chat.say(ORDER)
        [pending] = shop.pending()
        assert pending["session_id"] == chat.config["configurable"]["thread_id"]
        shop.approve(pending["approval_id"])

        chat.context = {"user": "ben"}
        with pytest.raises(ValueError, match="another user or session"):
            chat.resume(True)
        assert shop.events("call", user="ben") == []

        chat.context = {"user": "ana"}
        assert not chat.resume(False)
        assert model.codes == ["APPROVAL_DENIED"]
        assert shop.runs("refund_order") == []

    @both_ways
    def test_without_a_checkpointer_the_model_is_told(self, build, mesh, shop, model):
        model.will(refund(shop), "It needs approval.", refund(shop), "Refunded.")
        graph = build(mesh)
        messages = graph.invoke({"messages": ORDER})["messages"]

        shop.approve(model.requests[-1].results[0]["error"]["details"]["approval_id"])
        asyncio.run(graph.ainvoke({"messages": [*messages, "Try again."]}))

        assert model.codes == ["CONFIRMATION_REQUIRED", "ok"]
        assert len(shop.runs("refund_order")) == 1

    def test_another_process_resumes_with_no_new_find(self, mesh, shop, model, tmp_path):
        amount = 10**30 + 1
        model.will(refund(shop, "call_0", amount=amount))
        chat = Chat(as_agent(mesh, saver=(saver := InMemorySaver())))
        [pause] = chat.say(ORDER)
        assert pause.value["input"]["amount"] == str(amount)
        shop.approve(pause.value["approval_id"])

        # The saver holds bytes, as a database would.
        storage = {thread: dict(spaces) for thread, spaces in saver.storage.items()}
        saved = (chat.config, storage, dict(saver.writes), dict(saver.blobs))
        (tmp_path / "saved").write_bytes(pickle.dumps(saved))
        resume = Path(__file__).with_name("langchain_resume.py")
        subprocess.run([sys.executable, resume, tmp_path / "saved"], check=True)

        assert shop.runs("refund_order") == [{"order_id": shop.order, "amount": amount}]


@pytest.mark.parametrize("place", ["before", "after"])
class TestBesideOtherMiddleware:
    @pytest.mark.parametrize("mode", ["batched", "per_call"])
    def test_human_in_the_loop_can_edit_but_not_approve(self, mesh, shop, model, place, mode):
        review = HumanInTheLoopMiddleware({"refund_order": True}, interrupt_mode=mode)
        model.will(refund(shop, amount=10**30), "Refunded.")
        chat = Chat(as_agent(mesh, saver=InMemorySaver(), **{place: [review]}))
        chat.say(ORDER)
        assert shop.events("call") == []

        edited = {"order_id": shop.order, "amount": 30}
        edit = {"type": "edit", "edited_action": {"name": "refund_order", "args": edited}}
        [pause] = chat.resume({"decisions": [edit]} if mode == "batched" else edit)
        assert pause.value["input"] == edited
        assert shop.runs("refund_order") == []

        shop.approve(pause.value["approval_id"])
        assert not chat.resume()
        assert shop.runs("refund_order") == [edited]

    def test_human_in_the_loop_sees_a_call_by_the_skills_name(self, mesh, shop, model, place):
        review = HumanInTheLoopMiddleware({"orders__note": True})
        model.will(Call("orders.note", {"order_id": shop.order}), "Noted.")

        assert Chat(as_agent(mesh, saver=InMemorySaver(), **{place: [review]})).say(ORDER)
        assert shop.runs("orders.note") == []

    def test_retries_repeat_neither_a_failure_nor_a_pause(self, mesh, shop, model, place):
        model.will([Call("cancel_order", {"order_id": shop.order}), refund(shop)], "Done.")
        retry = ToolRetryMiddleware(initial_delay=0)
        chat = Chat(as_agent(mesh, saver=InMemorySaver(), **{place: [retry]}))
        [pause] = chat.say(ORDER)
        shop.approve(pause.value["approval_id"])
        chat.resume()

        assert model.codes == ["ALREADY_SHIPPED", "ok"]
        assert len(shop.events("call", skill="cancel_order")) == 1
