import asyncio
import json
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from agents import (
    Agent,
    ModelBehaviorError,
    OpenAIProvider,
    RunConfig,
    RunHooks,
    Runner,
    RunState,
    SQLiteSession,
    ToolGuardrailFunctionOutput,
    TracingProcessor,
    UserError,
    function_tool,
    handoff,
    set_trace_processors,
    set_tracing_disabled,
    tool_input_guardrail,
    tool_output_guardrail,
)
from agents.mcp import MCPServerStdio
from openai import AsyncOpenAI

from skillmesh import connect, connect_sync
from skillmesh.openai_agents import approval_of, with_skills, with_skills_sync

from ..support.manual import examples
from ..support.model import Call

ORDERS = "Where is my order?"
SUPPORT = Agent(name="Support", model="scripted")


@pytest.fixture
async def mesh(shop):
    async with await connect(agent="support") as mesh:
        yield mesh


@pytest.fixture
def refund(shop):
    return Call("refund_order", {"order_id": shop.order})


def runner(api="responses", streamed=False):
    """Runs an agent on a client of its own, since OpenAI's is bound to an event loop."""

    async def run(agent, input, config=None, **options):
        async with AsyncOpenAI() as client:
            provider = OpenAIProvider(openai_client=client, use_responses=api == "responses")
            options["run_config"] = RunConfig(model_provider=provider, **(config or {}))
            if not streamed:
                return await Runner.run(agent, input, **options)

            result = Runner.run_streamed(agent, input, **options)
            async for _ in result.stream_events():
                pass
            return result

    return run


run = runner()
in_every_loop = pytest.mark.parametrize(
    "run",
    [
        pytest.param(runner(api, streamed), id=api + "-streamed" * streamed)
        for api in ("responses", "chat")
        for streamed in (False, True)
    ],
)


async def ask(mesh, request=ORDERS, agent=SUPPORT, run=run, **options):
    return await run(await with_skills(agent, mesh, request, **options), request)


async def restored(mesh, result, agent=SUPPORT, **options):
    """The agent and the state, from nothing but the saved text."""
    saved = result.to_state().to_string()
    agent = await with_skills(agent, mesh, saved=saved, **options)
    return agent, await RunState.from_string(agent, saved)


async def resume(mesh, result, run=run, always=False, **options):
    agent, state = await restored(mesh, result, **options)
    for interruption in state.get_interruptions():
        state.approve(interruption, always_approve=always)
    return await run(agent, state)


def approval_id(result):
    [interruption] = result.interruptions
    return approval_of(interruption)["approval_id"]


class TestCalls:
    @pytest.mark.parametrize("run", [runner("responses", streamed=True), runner("chat")])
    async def test_parallel_calls_run_once_with_the_decision(self, mesh, shop, model, run):
        order = {"order_id": shop.order}
        model.will([Call("get_order", order), Call("orders__note", order)], "It has shipped.")

        result = await ask(mesh, run=run, session_id="s1", on_behalf_of={"id": "ada"})

        assert result.final_output == "It has shipped."
        assert model.requests[1].results == [
            {"data": {**order, "state": "shipped"}},
            {"data": {"noted": True}},
        ]
        [decision] = shop.events("route.decided")
        assert sorted(
            (it["skill"], it["decision_id"], it["user"]) for it in shop.events("call")
        ) == [
            ("get_order", decision["decision_id"], "ada"),
            ("orders.note", decision["decision_id"], "ada"),
        ]
        assert SUPPORT.tools == []

    @pytest.mark.parametrize("run", [runner("responses"), runner("chat")])
    async def test_the_model_sees_the_shortlist_and_optional_fields(self, mesh, model, run):
        model.will("Hello.")
        await ask(mesh, "Tell me where an order is", run=run, top_k=1)

        [tool] = model.requests[0].functions
        assert (tool["name"], tool["strict"]) == ("get_order", False)
        assert tool["description"] == "Tells where an order is."
        assert tool["parameters"]["required"] == ["order_id"]
        assert list(tool["parameters"]["properties"]) == ["order_id", "verbose"]

    async def test_a_random_id_that_comes_again_is_a_replay(self, mesh, shop, model):
        model.will(*[Call("orders__note", {"order_id": shop.order}), "Noted."] * 2)
        for _ in range(2):
            await ask(mesh)
            assert model.codes == ["ok"]

        assert len(shop.runs("orders.note")) == 1

    @in_every_loop
    async def test_a_saved_call_that_only_counts_starts_once(self, mesh, shop, model, run):
        async def agent(*input, **options):
            agent = await with_skills(SUPPORT, mesh, *input, **options)
            for tool in agent.tools:
                tool.needs_approval = True
            return agent

        model.will(Call("orders__note", {"order_id": shop.order}, "call_0"), "Noted.", "Noted.")
        saved = (await run(await agent(ORDERS), ORDERS)).to_state().to_string()

        for _ in range(2):
            again = await agent(saved=saved)
            state = await RunState.from_string(again, saved)
            state.approve(*state.get_interruptions())
            await run(again, state)
            assert model.codes == ["ok"]
        assert len(shop.runs("orders.note")) == 1

    @pytest.mark.parametrize("run", [runner("responses"), runner("chat")])
    async def test_replies_with_one_id_are_not_taken_for_one(self, mesh, shop, model, run):
        model.new_id = lambda prefix: f"{prefix}123"
        for _ in range(2):
            model.will(Call("orders__note", {"order_id": shop.order}, "call_0"), "Noted.")
            await ask(mesh, run=run)
        assert len(shop.runs("orders.note")) == 2

    async def test_bad_arguments_go_to_the_model(self, mesh, shop, model):
        texts = ['{"order_id": "A', "[1]", '{"order_id": NaN}', "", "{}"]
        model.will([Call("refund_order", text) for text in texts], "Sorry.")

        assert (await ask(mesh)).interruptions == []
        assert model.codes == ["INPUT_INVALID_FORMAT"] * 3 + ["INPUT_MISSING_FIELD"] * 2

    async def test_a_tool_that_is_not_on_offer_does_not_run(self, mesh, shop, model):
        model.will(Call("take_photo"), Call("take_photo"), "Sorry.")
        agent = await with_skills(SUPPORT, mesh, ORDERS)

        with pytest.raises(ModelBehaviorError, match="take_photo not found"):
            await run(agent, ORDERS)
        await run(agent, ORDERS, {"tool_not_found_behavior": "return_error_to_model"})

        assert "not found" in model.requests[-1].outputs[0]
        assert shop.events("call") == []

    @pytest.mark.parametrize("name", ["get_order", "take_photo"])
    async def test_a_tool_of_an_earlier_turn_ends_no_run(self, mesh, shop, model, name):
        session, order = SQLiteSession("chat"), {"order_id": shop.order}
        model.will(Call(name, order), "Done.", Call(name, order), "Sorry.")

        for request in (name.replace("_", " "), "Get a tweet"):
            agent = await with_skills(
                SUPPORT, mesh, "Hi", session=session, request=request, top_k=1
            )
            result = await run(agent, "Hi", session=session)

        error = json.loads(model.requests[-1].outputs[-1])["error"]
        assert (result.final_output, error["code"]) == ("Sorry.", "SKILL_NOT_FOUND")
        assert error["suggestion"] == "Use one of these: get_tweet."
        assert len(shop.runs(name)) == 1

    async def test_an_image_reaches_a_responses_model(self, mesh, model):
        model.will(Call("take_photo"), "A shelf.")
        await ask(mesh, "Take a photo")

        [[text, image]] = model.requests[1].outputs
        assert text == {"type": "input_text", "text": "The shelf."}
        assert image["type"] == "input_image"
        assert image["image_url"].startswith("data:image/png;base64,iVBOR")

    @pytest.mark.parametrize("images, said", [(True, "The shelf."), (False, "image/png")])
    async def test_a_chat_model_gets_no_base64(self, mesh, model, images, said):
        model.will(Call("take_photo"), "A shelf.")
        await ask(mesh, "Take a photo", run=runner("chat"), images=images)

        outputs = json.dumps(model.requests[1].outputs)
        assert said in outputs and "iVBOR" not in outputs

    async def test_a_guardrail_stops_a_call_before_it_is_sent(self, mesh, shop, model, refund):
        @tool_input_guardrail
        def refuse(_):
            return ToolGuardrailFunctionOutput.reject_content("Not today.")

        model.will([refund, Call("orders__note", {"order_id": shop.order})], "Sorry.")
        await ask(mesh, tool_input_guardrails=[refuse])

        assert model.requests[1].outputs == ["Not today."] * 2
        assert shop.events("call") == []


class TestShortlist:
    async def test_own_tools_and_handoffs_keep_their_names(self, mesh, shop, model):
        @function_tool
        def get_order(order_id: str):
            return '"my own"'

        desk = handoff(Agent(name="Desk"), tool_name_override="cancel_order")
        agent = await with_skills(SUPPORT.clone(tools=[get_order], handoffs=[desk]), mesh, ORDERS)
        [alias] = [it.name for it in agent.tools if it.description == "Tells where an order is."]
        order = {"order_id": shop.order}
        model.will([Call("get_order", order), Call(alias, order)], "Done.")

        await run(agent, ORDERS, {"tool_name_collision_policy": "error"})

        assert model.requests[0].tools["get_order"]["strict"] is True
        assert model.requests[1].results == ["my own", {"data": {**order, "state": "shipped"}}]

    async def test_an_mcp_server_s_tools_keep_their_names(self, mesh, shop, model):
        program = Path(__file__).with_name("order_server.py")
        async with MCPServerStdio({"command": sys.executable, "args": [str(program)]}) as server:
            for server.tool_filter in (lambda context, _: context.run_context.context, None):
                model.will(Call("get_order"), "Done.")
                agent = await with_skills(SUPPORT.clone(mcp_servers=[server]), mesh, ORDERS)
                await run(agent, ORDERS, {"tool_name_collision_policy": "error"}, context=True)

                assert "from the server" in json.dumps(model.requests[-1].outputs)
                assert sum(it.startswith("get_order") for it in model.requests[-1].tools) == 2

    async def test_only_the_last_few_earlier_skills_are_still_named(self, mesh):
        outputs = {f"skill_{n}": '{"data":1}' for n in range(30)}
        outputs |= {"transfer_to_desk": '{"assistant":"Desk"}', "no name": '{"error":{}}'}
        items = [{"role": "user", "content": "Xyzzy"}]
        for name, output in outputs.items():
            items.append({"type": "function_call", "call_id": "0", "name": name, "arguments": ""})
            items.append({"type": "function_call_output", "call_id": "0", "output": output})

        agent = await with_skills(SUPPORT, mesh, items)
        assert {it.name for it in agent.tools} == {f"skill_{n}" for n in range(10, 30)}

    async def test_the_user_s_messages_are_read_from_items(self, mesh):
        picture = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
        items = [
            {"role": "user", "content": [picture, {"type": "input_text", "text": "Get a tweet"}]},
            {"role": "assistant", "content": "Shall I take a photo too?"},
            {"role": "user", "content": "No."},
        ]
        names = [it.name for it in (await with_skills(SUPPORT, mesh, items)).tools]
        assert "get_tweet" in names and "take_photo" not in names

    async def test_a_copy_of_a_copy_has_nothing_of_the_first_user(self, mesh, shop, model):
        model.will("Hello.", Call("get_order", {"order_id": shop.order}), "Shipped.")
        ada = await ask(mesh, on_behalf_of={"id": "ada"})

        request = "Tell me where an order is"
        await ask(mesh, request, ada.last_agent, top_k=1, on_behalf_of={"id": "bob"})

        assert [it["user"] for it in shop.events("call")] == ["bob"]
        assert list(model.requests[-1].tools) == ["get_order"]

    async def test_runs_at_once_keep_their_own_users(self, mesh, shop, model):
        requests = {"ada": ("Get a tweet", "get_tweet"), "bob": ("Take a photo", "take_photo")}

        def reply(request):
            [name] = request.tools
            return "Done." if request.outputs else Call(name, {"id": 1} if "tweet" in name else {})

        model.will(*[reply] * 4)
        await asyncio.gather(
            *(ask(mesh, it[0], top_k=1, on_behalf_of={"id": user}) for user, it in requests.items())
        )

        called = {it["user"]: it["skill"] for it in shop.events("call.completed")}
        assert called == {"ada": "get_tweet", "bob": "take_photo"}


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


def test_run_sync_with_the_blocking_client(shop, model, refund):
    model.will(refund, "Refunded.")
    config = RunConfig(model_provider=OpenAIProvider(openai_client=AsyncOpenAI()))

    with connect_sync(agent="support") as mesh:
        agent = with_skills_sync(SUPPORT, mesh, ORDERS)
        paused = Runner.run_sync(agent, ORDERS, run_config=config)
        shop.approve(approval_id(paused))
        state = paused.to_state()
        state.approve(*paused.interruptions)

        assert Runner.run_sync(agent, state, run_config=config).final_output == "Refunded."
    assert len(shop.runs("refund_order")) == 1


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({}, "Give either"),
        ({"input": ORDERS, "saved": "{}"}, "Give either"),
        ({"saved": ORDERS}, "RunState.to_string"),
        ({"input": ORDERS, "session_id": str}, "session_id is a value"),
        ({"input": ORDERS, "topk": 3}, "no option topk"),
    ],
)
async def test_a_misuse_is_named(mesh, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        await with_skills(SUPPORT, mesh, **arguments)


def test_the_manual(shop, model, refund, capsys):
    first, chats, approvals, handoffs = examples("docs/openai-agents.md")
    page, lookup = {}, {"order_id": shop.order}

    model.will(Call("get_order", lookup), "It has shipped.")
    exec(first + chats + approvals + handoffs, page)
    assert capsys.readouterr().out == "It has shipped.\n"

    def call(function, *arguments):
        return asyncio.run(page[function](page["mesh"], *arguments, "ada"))

    session = SQLiteSession("chat-1")
    model.will("Shall I add a note?", Call("orders__note", lookup), "Noted.")
    call("chat", session, ORDERS)
    assert call("chat", session, "Yes, do it.") == "Noted."
    assert shop.runs("orders.note") == [lookup]

    model.will(Call("transfer_to_support"), Call("get_order", lookup), "It has shipped.")
    assert call("route", ORDERS).last_agent.name == "Support"
    assert shop.runs("get_order") == [lookup] * 2

    model.will(refund, "Hello.", "Refunded.")
    saved = call("start", ORDERS)
    page["mesh"].close()
    [pending] = shop.pending()
    assert (
        capsys.readouterr().out == f"Please decide {pending['approval_id']}: {pending['summary']}\n"
    )
    shop.approve(pending["approval_id"])

    elsewhere = f"""{first}{chats}{approvals}
import asyncio, sys
print(asyncio.run(resume(mesh, sys.stdin.read(), "ada")).final_output)
"""
    printed = subprocess.check_output([sys.executable, "-c", elsewhere], input=saved, text=True)
    assert (printed, len(shop.runs("refund_order"))) == ("Hello.\nRefunded.\n", 1)
