"""Resumes a saved thread as far as the model's next step, in a process that never saw it start."""

import pickle
import sys
from collections import defaultdict
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from skillmesh import connect_sync
from skillmesh.langchain import MeshMiddleware

config, storage, writes, blobs = pickle.loads(Path(sys.argv[1]).read_bytes())
saver = InMemorySaver()
saver.storage.update({thread: defaultdict(dict, it) for thread, it in storage.items()})
saver.writes.update(writes)
saver.blobs.update(blobs)

with connect_sync(agent="support") as mesh:
    skills = MeshMiddleware(mesh, request="Get a tweet.")
    agent = create_agent(FakeListChatModel(responses=[]), middleware=[skills], checkpointer=saver)
    agent.invoke(Command(resume=True), config, interrupt_before=["model"])
