import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from agents import (
    Agent,
    ModelBehaviorError,
    OpenAIProvider,
    RunConfig,
    Runner,
    RunState,
    SQLiteSession,
    ToolGuardrailFunctionOutput,
    function_tool,
    handoff,
    tool_input_guardrail,
)
from agents.mcp import MCPServerStdio
from openai import AsyncOpenAI

from skillmesh import connect_sync
from skillmesh.openai_agents import with_skills, with_skills_sync

from ...support.manual import examples
from ...support.model import Call
from .tools import ORDERS, SUPPORT, approval_id, ask, in_every_loop, run, runner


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
