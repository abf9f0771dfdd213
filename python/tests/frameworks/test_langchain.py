import asyncio
import json
import pickle
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.caches import InMemoryCache
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph import prebuilt
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel

from skillmesh import connect
from skillmesh.langchain import MeshMiddleware, MeshTools, tools_condition

from ..support.manual import examples
from ..support.model import Call

ORDER = "Where is my order?"
RESERVED_WORDS = ["config", "runtime", "self", "callbacks", "run_manager", "kwargs", "title"]
PER_USER = {
    "on_behalf_of": lambda runtime: {"id": runtime.context["user"]},
    "session_id": lambda runtime: runtime.execution_info.thread_id,
}


def as_agent(mesh, *, tools=(), saver=None, llm=None, before=(), after=(), **options):
    middleware = [*before, MeshMiddleware(mesh, **options), *after]
    llm = llm or ChatOpenAI(model="scripted")
    return create_agent(llm, tools, middleware=middleware, checkpointer=saver)


def as_graph(mesh, *, tools=(), saver=None, llm=None, route=tools_condition, **options):
    skills = MeshTools(mesh, **options)
    bound = skills.bind(llm or ChatOpenAI(model="scripted"), tools)
    return (
        StateGraph(MessagesState)
        .add_node("model", RunnableLambda(lambda it: it["messages"]) | bound | as_update)
        .add_node("tools", skills.node(tools))
        .add_edge(START, "model")
        .add_conditional_edges("model", route)
        .add_edge("tools", "model")
        .compile(checkpointer=saver)
    )


def within(graph, checkpointer):
    outer = StateGraph(MessagesState).add_node("inner", graph).add_edge(START, "inner")
    return outer.compile(checkpointer=checkpointer)


def as_update(reply):
    return {"messages": [reply]}


class Chat:
    """One thread of a graph that has a checkpointer, run by one of the graph's four methods."""

    def __init__(self, graph, method="invoke", context=None):
        self.graph, self.method, self.context = graph, method, context
        self.config = {"configurable": {"thread_id": uuid.uuid4().hex}}

    def say(self, text):
        return self.run({"messages": text})

    def resume(self, value=True):
        return self.run(Command(resume=value))

    def run(self, input):
        """Gives the interrupts that the run has ended with."""
        method = getattr(self.graph, self.method)
        modes = {"stream_mode": ["messages", "updates"]} if "stream" in self.method else {}
        running = method(input, self.config, context=self.context, **modes)

        async def drain():
            return [it async for it in running]

        if self.method == "stream":
            self.streamed = list(running)
        elif self.method == "astream":
            self.streamed = asyncio.run(drain())
        elif self.method == "ainvoke":
            asyncio.run(running)
        return self.graph.get_state(self.config).interrupts

    def replay(self, node):
        """Runs again from the checkpoint before that node's first step."""
        *_, first = (it for it in self.graph.get_state_history(self.config) if node in it.next)
        return self.graph.invoke(None, first.config).get("__interrupt__", [])

    @property
    def messages(self):
        return self.graph.get_state(self.config).values["messages"]


@pytest.fixture
def build():
    """The two share all but their wiring, so only the tests of that are marked to run on both."""
    return as_agent


@pytest.fixture
def chat(build, mesh):
    def start(method="invoke", context=None, **options):
        return Chat(build(mesh, saver=InMemorySaver(), **options), method, context)

    return start


both_ways = pytest.mark.parametrize("build", [as_agent, as_graph], ids=["agent", "graph"])


def refund(shop, id=None, **more):
    return Call("refund_order", {"order_id": shop.order, **more}, id)


def note(shop, id=None):
    return Call("orders__note", {"order_id": shop.order}, id)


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
