import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.caches import InMemoryCache
from langchain_core.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph import prebuilt
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from skillmesh import connect
from skillmesh.langchain import MeshMiddleware

from ...support.manual import examples
from ...support.model import Call
from .tools import (
    ORDER,
    PER_USER,
    RESERVED_WORDS,
    as_agent,
    as_graph,
    both_ways,
    note,
    refund,
)


class TestTools:
    @both_ways
    def test_one_find_serves_the_parallel_calls_of_a_turn(self, chat, shop, model):
        model.will([Call("get_order", {"order_id": shop.order}), note(shop)], "Shipped.")
        chat = chat()
        chat.say(ORDER)

        first, second = model.requests
        assert first.tools == second.tools
        assert "get_tweet" not in first.tools
        assert first.tools["get_order"]["parameters"]["required"] == ["order_id"]
        assert second.results == [
            {"data": {"order_id": shop.order, "state": "shipped"}},
            {"data": {"noted": True}},
        ]
        assert "skillmesh" not in json.dumps(second.body)
        assert chat.messages[2].artifact["data"]["state"] == "shipped"

        [found] = shop.events("route.decided")
        assert [it["decision_id"] for it in shop.events("call")] == [found["decision_id"]] * 2

    def test_a_stream_has_only_the_graphs_own_steps(self, chat, shop, model):
        model.will(note(shop), "Noted.")
        chat = chat("stream")
        chat.say(ORDER)

        steps = [step for mode, it in chat.streamed if mode == "updates" for step in it]
        messages = [it[0] for mode, it in chat.streamed if mode == "messages"]
        assert steps == ["model", "tools", "model"]
        assert [it.text for it in messages if it.text] == ['{"data":{"noted":true}}', "Noted."]

    def test_a_second_turn_has_its_own_shortlist(self, chat, shop, model):
        model.will(note(shop), "Noted.", Call("get_tweet", {"id": 1}), "Here.")
        chat = chat()
        chat.say(ORDER)
        chat.say("Get a tweet by its id.")

        assert ["get_tweet" in it.tools for it in model.requests] == [False, False, True, True]
        assert model.codes == ["ok", "ok"]
        assert len(shop.events("route.decided")) == 2

    def test_calls_that_share_an_id_are_all_made(self, chat, shop, model):
        counted = note(shop, "call_0")
        model.will(counted, [counted, counted], "Noted.", counted, "Noted.")
        chat().say(ORDER)
        chat().say(ORDER)

        assert len(shop.runs("orders.note")) == 4

    def test_a_cached_reply_makes_a_call_of_its_own(self, chat, shop, model):
        model.will(note(shop), "Noted.", "Noted.")
        llm = ChatOpenAI(model="scripted", cache=InMemoryCache())
        chat(llm=llm).say(ORDER)
        chat(llm=llm).say(ORDER)

        assert [it.outputs for it in model.requests].count([]) == 1
        assert len(shop.runs("orders.note")) == 2

    def test_a_call_replayed_from_a_checkpoint_has_no_second_effect(self, chat, shop, model):
        model.will(note(shop, "call_0"), "Noted.", "Noted.")
        chat = chat()
        chat.say(ORDER)
        chat.replay("tools")

        assert len(model.requests) == 3
        assert model.requests[-1].results[0]["data"] == {"noted": True}
        assert len(shop.runs("orders.note")) == 1

    def test_a_failure_has_the_status_error(self, chat, shop, model):
        model.will([Call("cancel_order", {"order_id": shop.order}), Call("get_tweet")], "Sorry.")
        chat = chat()
        chat.say(ORDER)

        assert model.codes == ["ALREADY_SHIPPED", "SKILL_NOT_FOUND"]
        assert {it.status for it in chat.messages if isinstance(it, ToolMessage)} == {"error"}

    @both_ways
    def test_an_own_tool_keeps_its_name(self, chat, shop, model):
        def get_order(id: int = 0) -> str:
            """The agent's own."""
            own_runs.append(id)
            return "mine"

        def call_both(request):
            [renamed] = [it for it in request.tools if it.startswith("get_order_")]
            own = [Call("get_order", {"id": 1}), Call("get_order", "oops")]
            return [*own, Call(renamed, {"order_id": shop.order})]

        own_runs = []
        model.will(call_both, "Done.")
        chat(tools=[get_order]).say(ORDER)

        assert "mine" in model.requests[-1].outputs
        assert own_runs == [1]
        assert shop.runs("get_order") == [{"order_id": shop.order}]

    @pytest.mark.parametrize("method", ["invoke", "ainvoke"])
    def test_a_field_may_have_a_name_that_langchain_uses(self, chat, shop, model, method):
        given = {name: name.upper() for name in RESERVED_WORDS}
        model.will(Call("set_theme", given), "Set.")
        chat(method).say("Set a theme.")

        assert list(model.requests[0].tools["set_theme"]["parameters"]["properties"]) == list(given)
        assert shop.runs("set_theme") == [given]

    @pytest.mark.parametrize(
        ("build", "method", "responses"),
        [
            (as_agent, "invoke", False),
            (as_agent, "astream", True),
            (as_graph, "ainvoke", True),
        ],
    )
    def test_arguments_that_are_not_json_never_run(self, chat, shop, model, method, responses):
        start = f'{{"order_id": "{shop.order}", "amount": '
        model.will(Call("refund_order", f"{start}1"), Call("refund_order", f"{start}1, oops}}"))
        model.will([Call("refund_order", "oops"), note(shop)], "Done.")
        chat(method, llm=ChatOpenAI(model="scripted", use_responses_api=responses)).say(ORDER)

        assert sorted(model.codes) == [*["INPUT_INVALID_FORMAT"] * 3, "ok"]
        assert shop.runs("refund_order") == []

    def test_cut_arguments_are_found_though_calls_share_an_id(self, chat, shop, model):
        cut = f'{{"order_id": "{shop.order}", "amount": 1'
        model.will([Call("refund_order", cut, "call_0"), refund(shop, "call_0", amount=2)], "Done.")
        chat("stream").say(ORDER)

        assert model.codes == ["INPUT_INVALID_FORMAT", "ok"]
        assert [it["amount"] for it in shop.runs("refund_order")] == [2]

    def test_a_long_decimal_that_langchain_has_parsed_is_refused(self, chat, shop, model):
        long = "1.234567890123456789"
        for amount in (long, f'"{long}"', "1.25"):
            model.will(Call("transfer", f'{{"amount": {amount}}}'))
        model.will("Done.")
        chat().say("Transfer a sum.")

        assert model.codes == ["INPUT_INVALID_FORMAT", "ok", "ok"]
        assert long in model.requests[-1].outputs[1]

    def test_a_float_passes_with_all_its_digits(self, chat, shop, model):
        model.will(refund(shop, "call_0", amount=3.141592653589793), "Done.")
        chat().say(ORDER)

        assert [it["amount"] for it in shop.runs("refund_order")] == [3.141592653589793]

    def test_a_long_id_that_langchain_has_parsed_keeps_its_digits(self, chat, shop, model):
        ids = [{"id": 2**63 + 1}, {"id": -(10**30) - 1}]
        model.will(*(Call("get_tweet", it) for it in ids), "Here.")
        chat().say("Get a tweet.")

        assert shop.runs("get_tweet") == [it["data"] for it in model.requests[-1].results] == ids

    @pytest.mark.parametrize(("build", "responses"), [(as_agent, False), (as_graph, True)])
    def test_images_follow_the_results(self, chat, shop, model, responses):
        model.will([Call("take_photo"), Call("take_photo")], "A shelf.")
        chat = chat(llm=ChatOpenAI(model="scripted", use_responses_api=responses))
        chat.say("Take a photo.")

        request = model.requests[-1]
        assert request.outputs == [
            f"The shelf.\n(image {number} in the message after the results)" for number in (1, 2)
        ]
        assert request.items[-1]["role"] == "user"
        assert json.dumps(request.items[-1]).count("data:image/png;base64,iVBOR") == 2
        assert [it.type for it in chat.messages] == ["human", "ai", "tool", "tool", "ai"]

    def test_a_model_that_reads_only_text_gets_no_image(self, chat, model):
        model.will(Call("take_photo"), "A shelf.")
        chat(images=False).say("Take a photo.")

        assert "not shown" in model.requests[-1].outputs[0]
        assert "iVBOR" not in json.dumps(model.requests[-1].body)

    @pytest.mark.parametrize("build", [as_graph])
    def test_an_empty_shortlist_sends_no_tools(self, chat, model):
        model.will("Hello.")
        chat(tags=["no_such_tag"]).say(ORDER)

        assert "tools" not in model.requests[0].body

    @both_ways
    async def test_one_graph_serves_many_users_at_once(self, build, shop, model):
        def reply(request):
            if request.outputs:
                return "Done."
            return Call("get_order", {"order_id": request.items[0]["content"].split()[-1]})

        users = [f"user{number}" for number in range(4)]
        model.will(*[reply] * 8)

        async with connect(agent="support") as mesh:
            graph = build(mesh, saver=InMemorySaver(), **PER_USER)

            def ask(user):
                config = {"configurable": {"thread_id": f"of-{user}"}}
                return graph.ainvoke(
                    {"messages": f"{ORDER} {user}"}, config, context={"user": user}
                )

            replies = await asyncio.gather(*map(ask, users))

        found = {it["decision_id"]: it["user"] for it in shop.events("route.decided")}
        calls = {it["trace_id"]: it for it in shop.events("call")}
        for user, messages in zip(users, (it["messages"] for it in replies)):
            call = calls[messages[2].artifact["trace_id"]]
            assert call["user"] == found[call["decision_id"]] == user


class Verdict(BaseModel):
    done: bool


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
def test_an_agent_may_have_a_response_format(mesh, shop, model, strategy):
    verdict = '{"done": true}'
    model.will(note(shop), Call("Verdict", verdict) if strategy is ToolStrategy else verdict)
    agent = create_agent(
        ChatOpenAI(model="scripted"),
        middleware=[MeshMiddleware(mesh)],
        response_format=strategy(Verdict),
    )

    assert agent.invoke({"messages": ORDER})["structured_response"] == Verdict(done=True)
    assert model.codes == ["ok"]


def test_the_node_refuses_langgraphs_own_condition(mesh, shop, model):
    model.will(note(shop))
    with pytest.raises(ValueError, match="skillmesh.langchain.tools_condition"):
        as_graph(mesh, route=prebuilt.tools_condition).invoke({"messages": ORDER})


def test_the_manuals_examples_run(shop, model, capsys):
    first, users, approvals, graph = examples("docs/langchain.md")
    names = {}
    model.will(Call("get_order", {"order_id": shop.order}), "Shipped.")
    exec(first, names)

    with names["mesh"]:
        model.will(refund(shop), "Refunded.")
        exec(users, names)
        [pending] = shop.pending()
        shop.approve(pending["approval_id"])
        exec(approvals, names)

        model.will([Call("get_time"), note(shop)], "Noted.")
        exec(graph, names)

    summary = f"{pending['approval_id']}: Refund 50 for {shop.order}."
    assert capsys.readouterr().out == f"Shipped.\nPlease decide {summary}\n"
    assert len(shop.runs("refund_order")) == 1
    assert model.requests[-1].outputs == ["12:00", '{"data":{"noted":true}}']
