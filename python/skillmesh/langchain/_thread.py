"""What a call needs of the checkpointer: whether it may pause, and the thread's earlier pauses."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    Checkpoint,
    CheckpointTuple,
    empty_checkpoint,
)
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER

from .._offer import Pause

# A replay, a summary or a dropped step would remove a pause from the graph's state. So pauses are
# the writes of one checkpoint that belongs to no graph, to which several tasks can add at once.
PAUSES_NAMESPACE = "skillmesh_pauses"
PAUSES_ID = "00000000-0000-6000-8000-000000000000"


@dataclass(frozen=True)
class Thread:
    saver: BaseCheckpointSaver[Any]
    configurable: dict[str, Any]

    @staticmethod
    def current() -> Thread | None:
        """None if the run has no checkpointer."""
        configurable = get_config()["configurable"]
        saver = configurable.get(CONFIG_KEY_CHECKPOINTER)
        return Thread(saver, configurable) if saver else None

    def can_resume(self) -> bool:
        """Whether every subgraph around this task has a checkpoint.

        One that has none would start again on resuming, and its model would repeat its calls.
        """
        return all(map(self.saver.get_tuple, self._subgraphs()))

    async def acan_resume(self) -> bool:
        return all([await self.saver.aget_tuple(it) for it in self._subgraphs()])

    def pauses(self) -> list[Pause]:
        return _pauses_in(self.saver.get_tuple(self._pauses()))

    async def apauses(self) -> list[Pause]:
        return _pauses_in(await self.saver.aget_tuple(self._pauses()))

    def keep(self, pause: Pause) -> None:
        config = self.saver.put(self._at(PAUSES_NAMESPACE), _checkpoint(), {}, {})
        self.saver.put_writes(config, [("pause", pause.dumps())], _write_id(pause))

    async def akeep(self, pause: Pause) -> None:
        config = await self.saver.aput(self._at(PAUSES_NAMESPACE), _checkpoint(), {}, {})
        await self.saver.aput_writes(config, [("pause", pause.dumps())], _write_id(pause))

    def _subgraphs(self) -> list[RunnableConfig]:
        return [self._at(it) for it in self.configurable["checkpoint_map"] if it]

    def _pauses(self) -> RunnableConfig:
        return self._at(PAUSES_NAMESPACE, PAUSES_ID)

    def _at(self, namespace: str, checkpoint_id: str | None = None) -> RunnableConfig:
        place = {
            # LangGraph takes an id of any type, and stores it as text.
            "thread_id": str(self.configurable["thread_id"]),
            "checkpoint_ns": namespace,
            "checkpoint_id": checkpoint_id,
        }
        return {"configurable": self.configurable | place}


def _checkpoint() -> Checkpoint:
    return {**empty_checkpoint(), "id": PAUSES_ID}


def _write_id(pause: Pause) -> str:
    """A saver keeps one write for each id, so a call that pauses again adds nothing."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, pause.approval["approval_id"]))


def _pauses_in(saved: CheckpointTuple | None) -> list[Pause]:
    writes = saved.pending_writes if saved else None
    return [Pause.loads(text) for _, _, text in writes or []]
