"""Graphs and chats for the tests of LangChain."""

import asyncio
import uuid

import pytest
from langchain.agents import create_agent
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from skillmesh.langchain import MeshMiddleware, MeshTools, tools_condition

from ...support.model import Call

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


both_ways = pytest.mark.parametrize("build", [as_agent, as_graph], ids=["agent", "graph"])


def refund(shop, id=None, **more):
    return Call("refund_order", {"order_id": shop.order, **more}, id)


def note(shop, id=None):
    return Call("orders__note", {"order_id": shop.order}, id)
