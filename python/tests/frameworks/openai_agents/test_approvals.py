import json
from unittest.mock import Mock

import pytest
from agents import (
    Agent,
    RunHooks,
    RunState,
    SQLiteSession,
    ToolGuardrailFunctionOutput,
    TracingProcessor,
    UserError,
    function_tool,
    set_trace_processors,
    set_tracing_disabled,
    tool_input_guardrail,
    tool_output_guardrail,
)

from skillmesh.openai_agents import approval_of, with_skills

from ...support.model import Call
from .tools import ORDERS, SUPPORT, approval_id, ask, in_every_loop, restored, resume, run, runner


class TestApprovals:
    @in_every_loop
    async def test_only_the_approver_lets_a_call_run(self, mesh, shop, model, refund, run):
        caller = {"session_id": "s1", "on_behalf_of": {"id": "ada"}}
        model.will([Call("orders__note", {"order_id": shop.order}), refund], "Refunded.")

        first = await ask(mesh, run=run, **caller)

        [pending], [interruption] = shop.pending(), first.interruptions
        assert interruption.name == "refund_order"
        assert approval_of(interruption) == {
            "approval_id": pending["approval_id"],
            "summary": f"Refund 50 for {shop.order}.",
            "skill": "refund_order",
            "input": {"order_id": shop.order},
            "expires_at": pending["expires_at"],
        }

        second = await resume(mesh, first, run, always=True, **caller)
        assert approval_id(second) == pending["approval_id"]
        assert (shop.runs("refund_order"), len(model.requests)) == ([], 1)

        shop.approve(pending["approval_id"])
        last = await resume(mesh, second, run, **caller)

        assert (last.final_output, last.context_wrapper.usage.requests) == ("Refunded.", 2)
        assert model.requests[1].results == [{"data": {"noted": True}}, {"data": {"refunded": 50}}]
        assert "skillmesh" not in json.dumps(model.requests[1].items)
        assert len(shop.events("call", skill="orders.note")) == 1
        assert len({it["decision_id"] for it in shop.events("call")}) == 1
        assert len(shop.runs("refund_order")) == 1

    async def test_a_small_refund_is_one_plain_call(self, mesh, shop, model):
        model.will(Call("refund_order", {"order_id": shop.order, "amount": 5}), "Refunded.")

        assert (await ask(mesh)).final_output == "Refunded."
        assert [it["type"] for it in shop.events("call")] == ["call.completed"]

    @pytest.mark.parametrize("id", [None, "call_0"])
    async def test_a_state_that_is_resumed_twice_has_one_effect(self, mesh, shop, model, id):
        input = {"order_id": shop.order, "amount": 2**64 - 1}
        model.will(Call("refund_order", input, id), "Refunded.", "Refunded.")
        paused = await ask(mesh)
        shop.approve(approval_id(paused))

        for _ in range(2):
            await resume(mesh, paused)
            assert model.requests[-1].results[0]["data"] == {"refunded": 2**64 - 1}
        assert shop.runs("refund_order") == [input]

    @pytest.mark.parametrize("is_saved", [False, True])
    async def test_parallel_calls_are_decided_apart(self, mesh, shop, model, is_saved):
        amounts = (20, 30, 40)
        model.will([Call("refund_order", {"order_id": shop.order, "amount": n}) for n in amounts])
        agent = await with_skills(SUPPORT, mesh, ORDERS)
        paused = await run(agent, ORDERS)
        for pending in shop.pending():
            shop.approve(pending["approval_id"])

        agent, state = await restored(mesh, paused) if is_saved else (agent, paused.to_state())
        approved, rejected, undecided = state.get_interruptions()
        state.approve(approved, always_approve=True)
        state.reject(rejected, rejection_message="Too much.")
        paused = await run(agent, state)

        assert [approval_of(it) for it in paused.interruptions] == [approval_of(undecided)]
        assert [it["amount"] for it in shop.runs("refund_order")] == [20]

        model.will("Done.")
        await resume(mesh, paused)

        assert sorted(model.codes) == ["APPROVAL_DENIED", "ok", "ok"]
        assert "has not run: Too much." in "".join(model.requests[-1].outputs)
        assert [it["amount"] for it in shop.runs("refund_order")] == [20, 40]

    async def test_a_rejection_holds_after_another_pause(self, mesh, shop, model, refund):
        other = Call("refund_order", {"amount": 99, "order_id": shop.order})
        model.will(refund, other, Call(refund.name, refund.arguments))
        result = paused = await ask(mesh)
        shop.approve(approval_id(paused))

        for _ in range(2):
            agent, state = await restored(mesh, result)
            state.reject(*state.get_interruptions())
            result = await runner(streamed=True)(agent, state)

        assert model.requests[-1].results[0]["error"]["message"].endswith("has not run.")
        assert approval_id(result) == approval_id(paused)
        assert shop.runs("refund_order") == []

    async def test_a_rejection_holds_after_a_handoff(self, mesh, shop, model, refund):
        billing = await with_skills(SUPPORT.clone(name="Billing"), mesh, ORDERS)
        support = await with_skills(SUPPORT.clone(handoffs=[billing]), mesh, ORDERS)
        model.will(
            refund, Call("transfer_to_billing"), Call(refund.name, refund.arguments), "Done."
        )
        paused = await run(support, ORDERS)
        shop.approve(approval_id(paused))

        state = paused.to_state()
        state.reject(*paused.interruptions)
        result = await run(support, state)

        assert shop.runs("refund_order") == []
        assert (result.last_agent.name, approval_id(result)) == ("Billing", approval_id(paused))

    async def test_a_call_may_need_several_approvals(self, mesh, shop, model):
        model.will(Call("close_account", {"order_id": shop.order}), "Closed.")
        result, approved = await ask(mesh, "Close my account"), []

        while result.interruptions:
            result = await resume(mesh, result, always=True)
            [pending] = shop.pending()
            assert approval_id(result) == pending["approval_id"]
            shop.approve(pending["approval_id"])
            approved.append(pending["skill"])
            result = await resume(mesh, result, always=True)

        assert approved == ["close_account", "refund_order", "close_account"]
        assert model.requests[-1].results == [{"data": {"closed": True}}]
        assert len(shop.runs("refund_order")) == 1

    async def test_the_paused_tool_outlasts_another_ranking(self, mesh, shop, model, refund):
        model.will(refund, "Refunded.")
        paused = await ask(mesh)
        shop.approve(approval_id(paused))

        await resume(mesh, paused, request="Take a photo", top_k=1)

        assert list(model.requests[-1].tools) == ["take_photo", "refund_order"]
        assert model.codes == ["ok"]

    async def test_a_resumed_chat_keeps_its_skills(self, mesh, shop, model, refund):
        session, order = SQLiteSession("chat"), {"order_id": shop.order}
        await session.add_items([{"role": "user", "content": ORDERS}])
        model.will(refund, Call("get_order", order), "Refunded.")
        agent = await with_skills(SUPPORT, mesh, "Yes.", session=session)
        paused = await run(agent, "Yes.", session=session)
        shop.approve(approval_id(paused))

        await resume(mesh, paused)
        assert model.codes == ["ok", "ok"]

    async def test_an_agent_for_another_user_resumes_no_state(self, mesh, shop, model, refund):
        model.will(refund)
        saved = (await ask(mesh, on_behalf_of={"id": "ada"})).to_state().to_string()

        agent = await with_skills(SUPPORT, mesh, ORDERS)
        state = await RunState.from_string(agent, saved)
        state.approve(*state.get_interruptions())
        with pytest.raises(UserError, match="another user or session"):
            await run(agent, state)

        assert (len(shop.events("call")), len(model.requests)) == (1, 1)

    @pytest.mark.parametrize("always", [False, True])
    async def test_always_reject_holds_for_the_run(self, mesh, shop, model, always):
        first, second, small = (
            Call("refund_order", {"order_id": shop.order, "amount": n}) for n in (20, 30, 5)
        )
        model.will([first, second], small, "Sorry.")
        agent, state = await restored(mesh, await ask(mesh))
        rejected, _undecided = state.get_interruptions()
        state.reject(rejected, always_reject=always, rejection_message="No refunds.")

        agent, state = await restored(mesh, await run(agent, state))
        state.reject(*state.get_interruptions())

        assert (await run(agent, state)).final_output == "Sorry."
        assert (model.requests[-1].outputs[-1] == "No refunds.") is always
        assert len(shop.runs("refund_order")) == (0 if always else 1)

    async def test_the_run_s_formatter_words_a_rejection(self, mesh, model, refund):
        async def formatter(it):
            return f"{it.kind} {it.tool_name} for {it.run_context.context['name']}"

        model.will(refund, "Sorry.")
        agent = await with_skills(SUPPORT, mesh, ORDERS)
        agent, state = await restored(mesh, await run(agent, ORDERS, context={"name": "Ada"}))
        state.reject(*state.get_interruptions())
        await run(agent, state, {"tool_error_formatter": formatter})

        assert model.codes == ["APPROVAL_DENIED"]
        assert "approval_rejected refund_order for Ada" in model.requests[-1].outputs[0]

    async def test_two_users_same_call_pauses_apart(self, mesh, shop, model):
        model.will(*[Call("refund_order", {"order_id": shop.order}, "call_0")] * 2)
        ada, bob = [
            await ask(mesh, run=runner("chat"), on_behalf_of={"id": id}) for id in ("ada", "bob")
        ]
        assert approval_id(ada) != approval_id(bob)

    @pytest.mark.parametrize("is_traced", [False, True])
    async def test_a_pause_adds_nothing_to_traces(self, mesh, model, refund, request, is_traced):
        # This takes the place of the processor that exports to OpenAI, before tracing is on.
        set_trace_processors([processor := Mock(TracingProcessor)])
        request.addfinalizer(lambda: set_tracing_disabled(True))
        set_tracing_disabled(False)
        model.will(refund)

        agent = await with_skills(SUPPORT, mesh, ORDERS)
        assert approval_id(await run(agent, ORDERS, {"tracing_disabled": not is_traced}))

        spans = [it.args[0].span_data for it in processor.on_span_end.call_args_list]
        names = [it.name for it in spans if it.type in ("function", "agent")]
        assert names == (["refund_order", "Support"] if is_traced else [])

    async def test_guardrails_and_hooks_come_once_around_a_pause(self, mesh, shop, model, refund):
        seen = []

        def note(what):
            seen.append((what, len(shop.events("call"))))
            return ToolGuardrailFunctionOutput.allow()

        class Hooks(RunHooks):
            async def on_tool_start(self, *_):
                note("start")

            async def on_tool_end(self, *_):
                note("end")

        agent = await with_skills(
            SUPPORT,
            mesh,
            ORDERS,
            tool_input_guardrails=[tool_input_guardrail(lambda _: note("input"))],
            tool_output_guardrails=[tool_output_guardrail(lambda _: note("output"))],
        )
        model.will(refund, "Refunded.")
        options = {"config": {"model": "scripted"}, "hooks": Hooks()}

        paused = await run(agent, ORDERS, **options)
        shop.approve(approval_id(paused))
        state = paused.to_state()
        state.approve(*paused.interruptions)
        await run(agent, state, **options)

        assert seen == [("input", 0), ("start", 0), ("output", 2), ("end", 2)]

    async def test_an_own_tool_s_interruption_is_not_ours(self, mesh, shop, model):
        @function_tool(needs_approval=True)
        def wave():
            return "{}"

        agent, order = SUPPORT.clone(tools=[wave]), {"order_id": shop.order}
        model.will([Call("wave"), Call("orders__note", order)], Call("get_order", order), "Done.")
        paused = await ask(mesh, agent=agent)
        assert [approval_of(it) for it in paused.interruptions] == [None]

        await resume(mesh, paused, agent=agent)

        assert model.codes == ["ok"] * 3
        assert len(shop.events("call", skill="orders.note")) == 1

    @pytest.mark.parametrize("as_tool", [False, True])
    async def test_a_pause_in_another_agent_resumes(self, mesh, shop, model, refund, as_tool):
        async def team(*input, **options):
            specialist = await with_skills(SUPPORT, mesh, *input, top_k=1, **options)
            triage = Agent(name="Triage", model="scripted")
            if as_tool:
                triage.tools = [specialist.as_tool("transfer_to_support", "Helps.")]
            else:
                triage.handoffs = [specialist]
            return await with_skills(triage, mesh, *input, **options | {"request": "A photo"})

        transfer = Call("transfer_to_support", {"input": "Refund"} if as_tool else {})
        model.will(transfer, refund, "Refunded.", "Refunded.")
        paused = await run(await team("Refund my order"), "Refund my order")
        shop.approve(approval_id(paused))

        saved = paused.to_state().to_string()
        triage = await team(saved=saved, request="Get a tweet")
        state = await RunState.from_string(triage, saved)
        state.approve(*state.get_interruptions())

        assert (await run(triage, state)).final_output == "Refunded."
        assert len(shop.runs("refund_order")) == 1
        assert "refund_order" not in [it.name for it in triage.tools]
