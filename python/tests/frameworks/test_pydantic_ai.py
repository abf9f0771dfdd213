"""MeshToolset in Pydantic AI's own loop, through its OpenAI model classes."""

import asyncio
import json
import re

import pytest
from pydantic import TypeAdapter
from pydantic_ai import (
    Agent,
    Conversation,
    DeferredToolRequests,
    DeferredToolResults,
    FunctionToolset,
    ModelMessagesTypeAdapter,
    ModelResponse,
    ModelRetry,
    TextPart,
    Tool,
    ToolApproved,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    UserError,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls
from pydantic_ai.exceptions import ToolRetriesExceeded
from pydantic_ai.models.function import FunctionModel

from skillmesh import connect, connect_sync
from skillmesh.pydantic_ai import MeshToolset

from ..support.manual import examples
from ..support.model import Call
from ..support.stage import CLI

MODEL = "openai-chat:scripted"
WHERE = "Where is my order?"
REFUND = "Refund my order."


def agent_of(mesh, **options):
    toolsets = [MeshToolset(mesh, **options)]
    return Agent(MODEL, toolsets=toolsets, output_type=[str, DeferredToolRequests])


@pytest.fixture
def agent(mesh):
    return agent_of(mesh)


@pytest.fixture
def order(shop):
    return {"order_id": shop.order}


def approval_in(result):
    (approval,) = result.output.metadata.values()
    return approval


def stored(result):
    return ModelMessagesTypeAdapter.validate_json(result.all_messages_json())


def resume(agent, result, reply=True, **options):
    replies = {call.tool_call_id: reply for call in result.output.approvals}
    results = DeferredToolResults(approvals=replies)
    return agent.run(message_history=stored(result), deferred_tool_results=results, **options)


async def test_a_turn_has_one_find_and_its_calls_carry_the_decision(shop, model, order):
    model.will([Call("get_order", order), Call("orders__note", order)], Call("get_order", order))
    model.will("It has shipped.")

    async with await connect(agent="support") as mesh:
        result = await agent_of(mesh, session_id="s1").run(WHERE)

    assert result.output == "It has shipped."
    assert model.requests[-1].results[:2] == [
        {"data": {**order, "state": "shipped"}},
        {"data": {"noted": True}},
    ]
    tools = model.requests[0].tools
    assert "take_photo" not in tools and not tools["get_order"].get("strict")

    (decision,) = shop.events("route.decided")
    calls = shop.events("call", agent="support")
    assert [it["decision_id"] for it in calls] == [decision["decision_id"]] * 3

    first = next(it for it in result.all_messages()[2].parts if isinstance(it, ToolReturnPart))
    assert first.metadata["trace_id"] in [it["trace_id"] for it in calls]


@pytest.mark.parametrize("api", ["openai-chat", "openai-responses"])
async def test_a_streamed_run_pauses_and_goes_on(shop, model, agent, order, api):
    model.will(Call("refund_order", order), "Refunded.")

    async with agent.run_stream(REFUND, model=f"{api}:scripted") as paused:
        requests = await paused.get_output()
    shop.approve(shop.pending()[0]["approval_id"])

    async with agent.run_stream(
        model=f"{api}:scripted",
        message_history=stored(paused),
        deferred_tool_results=requests.build_results(approve_all=True),
    ) as resumed:
        assert [text async for text in resumed.stream_text()] == ["Refunded."]
    assert len(shop.runs("refund_order")) == 1
    assert len(shop.events("route.decided")) == 1


async def test_what_a_tool_adds_to_the_conversation_is_no_new_turn(shop, model, agent):
    agent.tool_plain(lambda: ToolReturn("Read.", content="Take a photo."), name="read")
    model.will(Call("read"), "Done.")

    await agent.run(["Where is", "my order?"])

    assert model.requests[0].tools == model.requests[1].tools
    assert len(shop.events("route.decided")) == 1


async def test_no_number_of_failures_or_pending_approvals_ends_a_run(shop, model, mesh, order):
    faults = {
        "ALREADY_SHIPPED": ("cancel_order", order),
        "INPUT_MISSING_FIELD": ("get_order", {}),
        "INPUT_INVALID_FORMAT": ("orders__note", '{"order_id": '),
        "CONFIRMATION_REQUIRED": ("refund_order", order),
    }
    model.will(*([Call(*call) for call in faults.values()] for _ in range(3)), "Sorry.")
    agent = Agent(MODEL, toolsets=[MeshToolset(mesh)], retries=0)

    result = await agent.run(WHERE)

    assert result.output == "Sorry."
    assert model.codes == [*faults] * 3
    assert shop.runs("orders.note") == []

    shop.approve(shop.pending()[0]["approval_id"])
    model.will(Call("refund_order", order), "Refunded.")
    await agent.run("Try now.", message_history=result.all_messages())
    assert len(shop.runs("refund_order")) == 1


async def test_the_output_type_of_the_run_says_whether_it_pauses(model, mesh, agent, order):
    model.will(Call("refund_order", order), "Ask Kim.", Call("refund_order", order))
    plain = Agent(MODEL, toolsets=[MeshToolset(mesh)])

    assert (await agent.run(REFUND, output_type=str)).output == "Ask Kim."
    assert approval_in(await plain.run(REFUND, output_type=[str, DeferredToolRequests]))


@pytest.mark.parametrize(
    ("approves", "reply", "seen"),
    [
        (True, True, "refunded"),
        (False, True, "CONFIRMATION_REQUIRED"),
        (True, None, "CONFIRMATION_REQUIRED"),
        (True, False, "denied"),
    ],
)
async def test_a_handler_is_asked_once(shop, model, mesh, order, approves, reply, seen):
    asked = []

    def handle(_, requests):
        ((call_id, approval),) = requests.metadata.items()
        asked.append(approval)
        if approves:
            shop.approve(approval["approval_id"])
        return None if reply is None else DeferredToolResults(approvals={call_id: reply})

    model.will(Call("refund_order", order), "Done.")
    handler = HandleDeferredToolCalls(handle)
    await Agent(MODEL, toolsets=[MeshToolset(mesh)], capabilities=[handler]).run(REFUND)

    assert len(asked) == 1
    assert seen in model.requests[-1].outputs[0]
    assert len(shop.runs("refund_order")) == (seen == "refunded")


async def test_tools_that_are_not_on_offer_neither_run_nor_end_the_run(shop, model, mesh, order):
    agent = agent_of(mesh, request=lambda ctx: ctx.prompt)
    model.will(Call("get_order", order), "It has shipped.")
    first = await agent.run(WHERE)

    model.will(*([Call("get_order", order), Call("made_up")] for _ in range(4)), "I cannot.")
    second = await agent.run("Take a photo.", message_history=stored(first))

    assert second.output == "I cannot."
    assert "take_photo" in model.requests[-1].outputs[-1]
    assert len(shop.runs("get_order")) == 1


async def test_own_tools_still_run_out_of_retries(model, agent):
    @agent.tool_plain
    def flaky():
        raise ModelRetry("Again.")

    model.will(Call("flaky"), Call("flaky"))
    with pytest.raises(ToolRetriesExceeded):
        await agent.run(WHERE)


async def test_own_tools_are_prepared_once_for_each_step(model, mesh):
    prepared = []

    def noting(label):
        return lambda _, definitions: prepared.append(label) or definitions

    def toolset(name):
        return FunctionToolset([Tool(lambda: "Mine.", name=name, prepare=noting(name))])

    wrapped = toolset("a").prepared(noting("set")).filtered(noting("filter"))
    toolsets = [wrapped.renamed({"get_order": "a"}), lambda _: toolset("b"), MeshToolset(mesh)]
    model.will("Hello.")
    await Agent(MODEL, tools=toolset("c").tools.values(), toolsets=toolsets).run(WHERE)

    assert sorted(prepared) == ["a", "b", "c", "filter", "set"]
    assert len([it for it in model.requests[0].tools if it.startswith("get_order")]) == 2


async def test_own_tools_keep_their_names(shop, model, agent, order):
    agent.tool_plain(lambda: "Mine.", name="get_order")
    agent.toolset(lambda _: FunctionToolset([cancel_order]))
    prefixed = FunctionToolset()
    prefixed.add_function(lambda: "Mine too.", name="order")

    def call_both(request):
        hashed = {it[:-9]: it for it in request.tools if re.search(r"_[\da-f]{8}$", it)}
        assert hashed.keys() == {"get_order", "cancel_order", "refund_order"}
        return [Call("get_order"), Call(hashed["get_order"], order)]

    def cancel_order():
        return "Mine as well."

    model.will(call_both, "Done.")
    await agent.run(WHERE, toolsets=[prefixed.prefixed("refund")])

    assert model.requests[-1].outputs[0] == "Mine."
    assert shop.runs("get_order") == [order]


async def test_two_toolsets_keep_their_pauses_apart(shop, model, mesh, order):
    with pytest.raises(UserError, match="id"):
        await agent_of(mesh).run(REFUND, toolsets=[MeshToolset(mesh).prefixed("b")])

    toolsets = [MeshToolset(mesh, request="photo"), MeshToolset(mesh, id="b").prefixed("b")]
    agent = Agent(MODEL, toolsets=toolsets, output_type=[str, DeferredToolRequests])
    model.will(Call("b_refund_order", order), "Done.")

    paused = await agent.run(REFUND)
    shop.approve(approval_in(paused)["approval_id"])
    await resume(agent, paused)

    assert "refund_order" not in model.requests[-1].tools
    assert len(shop.runs("refund_order")) == 1


async def test_a_long_decimal_that_a_provider_has_parsed_is_refused(shop, agent):
    """Anthropic's and Gemini's clients give a dict, where OpenAI's gives the model's text."""
    long = "1.234567890123456789"
    calls = [ToolCallPart("transfer", {"amount": it}) for it in (float(long), long)]
    replies = [ModelResponse(calls), ModelResponse([TextPart("Done.")])]

    result = await agent.run("Transfer a sum.", model=FunctionModel(lambda *_: replies.pop(0)))

    rounded, quoted = (it.content for it in result.all_messages()[2].parts)
    assert "The number at amount is too long" in rounded
    assert long in quoted
    assert shop.runs("transfer") == [{"amount": long}]


@pytest.mark.parametrize("images", [True, False])
async def test_images(model, mesh, images):
    model.will(Call("take_photo"), "A shelf.")

    await agent_of(mesh, images=images).run("Take a photo.")

    sent = json.dumps(model.requests[-1].body)
    assert "The shelf." in sent
    assert model.requests[-1].items[-1]["role"] == ("user" if images else "tool")
    assert ("data:image/png;base64,iVBOR" in sent, "not shown" in sent) == (images, not images)


@pytest.mark.parametrize("call_id", ["call_0", "call_Xk3Jq9TbL2mWv8RzP"])
async def test_a_replayed_call_runs_once(shop, model, mesh, agent, order, call_id):
    model.will(Call("orders__note", order, call_id), "Noted.", "Noted.")
    first = await agent.run(WHERE)

    await agent_of(mesh).run(message_history=stored(first)[:2])

    assert model.requests[-1].results[0]["warnings"][0]["code"] == "IDEMPOTENT_REPLAY"
    assert len(shop.events("route.decided")) == 2
    assert len(shop.runs("orders.note")) == 1


async def test_a_counted_id_is_a_new_call_in_each_reply(shop, model, agent, order):
    note = Call("orders__note", order, "call_0")
    model.will(note, note, "Noted.", note, "Noted.", note, "Noted.")

    first = await agent.run(WHERE)
    await agent.run("Once more.", message_history=stored(first))
    await agent.run(WHERE)

    assert len(shop.runs("orders.note")) == 4


async def test_an_approved_call_runs_once_from_its_stored_history(shop, model, agent, order):
    model.will([Call("orders__note", order, "call_0"), Call("refund_order", order, "call_1")])
    paused = await agent.run(WHERE)

    (pending,) = shop.pending()
    assert approval_in(paused) == {
        "approval_id": pending["approval_id"],
        "summary": f"Refund 50 for {shop.order}.",
        "skill": "refund_order",
        "input": order,
        "expires_at": pending["expires_at"],
    }

    paused_again = await resume(agent, paused)
    assert approval_in(paused_again) == approval_in(paused)
    assert shop.runs("refund_order") == []

    shop.approve(pending["approval_id"])
    model.will("Refunded.", "Refunded.")
    with connect_sync(agent="support") as other:
        await resume(agent_of(other, request="Take a photo."), paused_again)
    assert model.requests[-1].results[1] == {"data": {"refunded": 50}}

    await resume(agent, paused)
    assert model.requests[-1].results[1]["data"] == {"refunded": 50}
    assert len(shop.runs("refund_order")) == len(shop.runs("orders.note")) == 1


async def test_changed_arguments_need_their_own_approval(shop, model, agent, order):
    model.will(Call("refund_order", order), "Refunded.")
    paused = await agent.run(REFUND)
    shop.approve(approval_in(paused)["approval_id"])
    more = {**order, "amount": 900}

    changed = await resume(agent, paused, ToolApproved(override_args=more))
    assert approval_in(changed)["input"] == more
    assert shop.runs("refund_order") == []

    shop.approve(approval_in(changed)["approval_id"])
    await resume(agent, changed)
    assert shop.runs("refund_order") == [more]


async def test_a_call_gets_several_approvals_in_turn(shop, model, agent, order):
    model.will(Call("close_account", order), "Closed.", "Closed.")
    first = result = await agent.run("Close my account.")

    for _ in range(3):
        approval = approval_in(result)
        assert approval_in(await resume(agent, result)) == approval
        shop.approve(approval["approval_id"])
        result = await resume(agent, result)

    assert model.requests[-1].results == [{"data": {"closed": True}}]
    await resume(agent, first)
    assert len(shop.runs("refund_order")) == 1


async def test_a_denied_nested_call_ends_the_outer_one(shop, model, agent, order):
    model.will(Call("close_account", order), "Sorry.")
    outer = await agent.run("Close my account.")
    shop.approve(approval_in(outer)["approval_id"])
    nested = await resume(agent, outer)

    shop.deny(approval_in(nested)["approval_id"], "No refund.")
    await resume(agent, nested)

    assert model.requests[-1].results[0]["error"]["message"] == "kim denied this call: No refund."


async def test_a_stored_conversation_resumes_with_a_new_prompt(shop, model, agent, order):
    model.will(Call("refund_order", order), "Done.")
    paused = await agent.run(REFUND)
    shop.approve(approval_in(paused)["approval_id"])
    adapter = TypeAdapter(Conversation)

    await agent.run(
        "Take a photo.",
        conversation=adapter.validate_json(adapter.dump_json(paused.conversation)),
        deferred_tool_results=paused.output.build_results(approve_all=True),
    )

    assert "take_photo" in model.requests[-1].tools
    assert len(shop.runs("refund_order")) == 1


async def test_a_history_without_metadata_resumes_too(shop, model, agent, order):
    model.will(Call("refund_order", order), "Done.")
    paused = await agent.run(REFUND)
    shop.approve(approval_in(paused)["approval_id"])

    paused.response.metadata = None
    await resume(agent, paused)

    assert len(shop.runs("refund_order")) == 1


def for_users(mesh):
    return agent_of(
        mesh,
        on_behalf_of=lambda ctx: ctx.deps and {"id": ctx.deps},
        session_id=lambda ctx: f"chat-{ctx.deps}",
    )


async def test_one_agent_serves_many_users_at_once(shop, model, mesh):
    def reply(request):
        name = request.items[0]["content"].split()[0]
        assert ("take_photo" in request.tools) == name.startswith("p")
        call = Call("take_photo") if name.startswith("p") else Call("get_order", {"order_id": name})
        return "Done." if request.outputs else call

    requests = {f"p{n}": "take a photo" for n in range(5)} | {f"o{n}": WHERE for n in range(5)}
    model.will(*[reply] * 20)
    agent = for_users(mesh)

    await asyncio.gather(*(agent.run(f"{it} {text}", deps=it) for it, text in requests.items()))

    decisions = {it["user"]: it["decision_id"] for it in shop.events("route.decided")}
    calls = shop.events("call", agent="support")
    assert {it["user"]: it["decision_id"] for it in calls} == decisions
    assert decisions.keys() == requests.keys()


async def test_a_run_without_its_user_gets_no_wider_rights(model, mesh):
    with pytest.raises(TypeError, match="on_behalf_of gave None"):
        await for_users(mesh).run(REFUND)
    assert model.requests == []


async def test_what_a_tagged_skill_needs_first_can_be_called(model, mesh):
    model.will([Call("roast"), Call("grind"), Call("brew")], "Here.")

    await agent_of(mesh, tags=["kitchen"]).run("Brew coffee.")

    assert model.codes == ["ok"] * 3


async def test_an_edited_history_does_not_get_round_tags(shop, model, mesh, agent, order):
    model.will(Call("refund_order", order), "Sorry.")
    paused = await agent.run(REFUND)
    shop.approve(approval_in(paused)["approval_id"])
    pauses = paused.response.metadata["skillmesh"]["pauses"]
    for call_id, text in pauses.items():
        pauses[call_id] = text.replace('"needed_by":[]', '"needed_by":["gone","brew"]')
        assert pauses[call_id] != text

    await resume(agent_of(mesh, tags=["kitchen"]), paused)

    assert model.codes == ["SKILL_NOT_FOUND"]
    assert shop.runs("refund_order") == []


async def test_an_unknown_version_of_pydantic_ai_is_named(monkeypatch, model, agent, order):
    monkeypatch.setattr("pydantic_ai._agent_graph._GraphOutputSubmitter.ctx", None)
    model.will(Call("refund_order", order))

    with pytest.raises(UserError, match="cannot pause a run of Pydantic AI 2"):
        await agent.run(REFUND)


def test_wrong_arguments_are_named(mesh):
    with pytest.raises(TypeError, match="no option session. The options are on_behalf_of"):
        MeshToolset(mesh, session="s1")
    with pytest.raises(TypeError, match="connect_sync"):
        MeshToolset("nats://127.0.0.1")


def test_the_manual(shop, model, order, capsys):
    first, approvals, users, through_mcp = examples("docs/pydantic-ai.md")
    names = {"__name__": __name__}

    model.will(Call("get_order", order), "It has shipped.")
    exec(first, names)
    assert capsys.readouterr().out == "It has shipped.\n"

    def approve_as_asked(line):
        if asked := re.match(r"Please decide (\S+):", line):
            shop.approve(asked[1])

    model.will(Call("refund_order", order), "Refunded.")
    exec(approvals, names | {"print": approve_as_asked})
    assert len(shop.runs("refund_order")) == 1

    model.will(Call("get_order", order), "It has shipped.")
    exec(users, names)
    assert shop.events("call", user="ada", skill="get_order")
    names["mesh"].close()

    gateway = shop.stage.start([*CLI, "gateway", "--port", 0])
    address = re.search(r"127\.0\.0\.1:\d+", gateway.wait_for("http://127.0.0.1"))[0]
    through_mcp = through_mcp.replace("127.0.0.1:4290", address)

    model.will(*(Call("refund_order", order) for _ in range(4)), "Ask Kim.")
    with pytest.raises(ToolRetriesExceeded):
        exec(through_mcp.replace(', tool_error_behavior="failed"', ""), names)
    exec(through_mcp, names)
    assert names["result"].output == "Ask Kim."
    assert ["CONFIRMATION_REQUIRED" in it for it in model.requests[-1].outputs] == [True, True]
    gateway.stop()
