"""One conversation in each framework's own loop, behind the same few methods.

Each run builds its agent anew and starts from stored state, as another process would. `say` and
`resume` give the approvals that the run has paused for. Their options replace those of the chat.
"""

import uuid

import agents
import pydantic_ai
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from openai import AsyncOpenAI

from skillmesh.langchain import MeshMiddleware
from skillmesh.openai_agents import approval_of, with_skills
from skillmesh.pydantic_ai import MeshToolset


class Chat:
    def __init__(self, mesh, *, streamed=False, review=None, **options):
        """`review` names a tool whose calls the framework itself holds back until `resume`."""
        self.mesh, self.streamed, self.review, self.options = mesh, streamed, review, options


class LangChain(Chat):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._saver = InMemorySaver()
        self._config = {"configurable": {"thread_id": uuid.uuid4().hex}}

    async def say(self, text, **options):
        return await self._run({"messages": text}, options)

    async def resume(self, approves=True, **options):
        decision = {"type": "approve" if approves else "reject"}
        value = {"decisions": [decision]} if self.review else decision
        return await self._run(Command(resume={it.id: value for it in self._pauses}), options)

    async def _run(self, input, options):
        middleware = [MeshMiddleware(self.mesh, **self.options | options)]
        if self.review:
            middleware.insert(0, HumanInTheLoopMiddleware({self.review: True}))
        model = ChatOpenAI(model="scripted", streaming=self.streamed)
        agent = create_agent(model, middleware=middleware, checkpointer=self._saver)

        self._pauses = (await agent.ainvoke(input, self._config)).get("__interrupt__", [])
        return [it.value for it in self._pauses]


class PydanticAI(Chat):
    _history = "[]"

    async def say(self, text, **options):
        return await self._run(options, user_prompt=text)

    async def resume(self, approves=True, **options):
        replies = {it.tool_call_id: approves for it in self._output.approvals}
        results = pydantic_ai.DeferredToolResults(approvals=replies)
        return await self._run(options, deferred_tool_results=results)

    async def _run(self, options, **input):
        skills = MeshToolset(self.mesh, **self.options | options)
        if self.review:
            skills = skills.approval_required(lambda _ctx, tool, _args: tool.name == self.review)
        outputs = [str, pydantic_ai.DeferredToolRequests]
        agent = pydantic_ai.Agent("openai-chat:scripted", toolsets=[skills], output_type=outputs)

        async def drain(_ctx, events):
            async for _ in events:
                pass

        result = await agent.run(
            **input,
            message_history=pydantic_ai.ModelMessagesTypeAdapter.validate_json(self._history),
            event_stream_handler=drain if self.streamed else None,
        )
        self._history, self._output = result.all_messages_json(), result.output
        if isinstance(result.output, str):
            return []
        return [result.output.metadata.get(it.tool_call_id) for it in result.output.approvals]


class AgentsSDK(Chat):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._session = agents.SQLiteSession("chat")

    async def say(self, text, **options):
        return await self._run(await self._agent(options, input=text, session=self._session), text)

    async def resume(self, approves=True, **options):
        agent = await self._agent(options, saved=self._saved)
        state = await agents.RunState.from_string(agent, self._saved)
        for interruption in state.get_interruptions():
            (state.approve if approves else state.reject)(interruption)
        return await self._run(agent, state)

    async def _agent(self, options, **input):
        support = agents.Agent(name="Support", model="scripted")
        agent = await with_skills(support, self.mesh, **input, **self.options | options)
        for tool in agent.tools:
            tool.needs_approval = tool.name == self.review
        return agent

    async def _run(self, agent, input):
        async with AsyncOpenAI() as client:
            provider = agents.OpenAIProvider(openai_client=client, use_responses=False)
            config = agents.RunConfig(model_provider=provider)
            settings = {"session": self._session, "run_config": config}
            if self.streamed:
                result = agents.Runner.run_streamed(agent, input, **settings)
                async for _ in result.stream_events():
                    pass
            else:
                result = await agents.Runner.run(agent, input, **settings)

        if result.interruptions:
            self._saved = result.to_state().to_string()
        return [approval_of(it) for it in result.interruptions]
