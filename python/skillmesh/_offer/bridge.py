"""Either client, for async and blocking callers alike."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Coroutine
from typing import Any, TypeVar

Value = TypeVar("Value")
AnyClient = Any


class Bridge:
    def __init__(self, mesh: AnyClient) -> None:
        self._mesh = mesh

    async def find(self, *args: object, **options: object) -> Any:
        return await self._ask(self._mesh.find, *args, **options)

    async def invoke(self, *args: object, **options: object) -> Any:
        return await self._ask(self._mesh.invoke, *args, **options)

    async def decision(self, *args: object, **options: object) -> Any:
        return await self._ask(self._mesh.decision, *args, timeout_ms=0, **options)

    def blocking(self, work: Coroutine[object, object, Value]) -> Value:
        return asyncio.run(work)

    async def _ask(self, method: Any, *args: object, **options: object) -> Any:
        if inspect.iscoroutinefunction(method):
            return await method(*args, **options)
        return await asyncio.to_thread(method, *args, **options)
