"""The run's tools that are not a mesh's, and names that are no tool at all."""

from __future__ import annotations

from copy import copy

from pydantic_ai import RunContext
from pydantic_ai.tools import AgentDepsT
from pydantic_ai.toolsets import (
    AbstractToolset,
    CombinedToolset,
    FilteredToolset,
    FunctionToolset,
    PrefixedToolset,
    PreparedToolset,
    RenamedToolset,
    WrapperToolset,
)


def leaves_of(toolset: AbstractToolset[AgentDepsT]) -> list[AbstractToolset[AgentDepsT]]:
    leaves: list[AbstractToolset[AgentDepsT]] = []
    toolset.apply(leaves.append)
    return leaves


async def other_names(
    root: AbstractToolset[AgentDepsT], ctx: RunContext[AgentDepsT], ours: type
) -> set[str]:
    """Those that the other tools may have, since two tools of one name would end the run.

    It passes by the program's `prepare` and filter functions, which expect one call for each step.
    """

    async def names_in(toolset: AbstractToolset[AgentDepsT]) -> set[str]:
        if isinstance(toolset, CombinedToolset):
            return {name for part in toolset.toolsets for name in await names_in(part)}
        if isinstance(toolset, PrefixedToolset):
            return {f"{toolset.prefix}_{name}" for name in await names_in(toolset.wrapped)}
        if isinstance(toolset, RenamedToolset):
            renamed = {old: new for new, old in toolset.name_map.items()}
            return {renamed.get(name, name) for name in await names_in(toolset.wrapped)}
        if isinstance(toolset, PreparedToolset | FilteredToolset):
            return await names_in(toolset.wrapped)
        if isinstance(toolset, WrapperToolset) and holds_ours(toolset):
            return await names_in(toolset.wrapped)
        return set(await toolset.visit_and_replace(for_listing).get_tools(ctx))

    def holds_ours(toolset: AbstractToolset[AgentDepsT]) -> bool:
        return any(isinstance(leaf, ours) for leaf in leaves_of(toolset))

    def for_listing(leaf: AbstractToolset[AgentDepsT]) -> AbstractToolset[AgentDepsT]:
        if isinstance(leaf, ours):
            return FunctionToolset()
        return _unprepared(leaf) if isinstance(leaf, FunctionToolset) else leaf

    return await names_in(root)


def _unprepared(toolset: FunctionToolset[AgentDepsT]) -> FunctionToolset[AgentDepsT]:
    unprepared = copy(toolset)
    unprepared.tools = {name: copy(tool) for name, tool in toolset.tools.items()}
    for tool in unprepared.tools.values():
        tool.prepare = None
    return unprepared


def forgive_unknown_names(ctx: RunContext[AgentDepsT]) -> None:
    """The last step's calls to tools that were not on offer then use up no retries.

    Shortlists change, and a model goes on calling what it has seen in an earlier turn. Pydantic AI
    refuses such a call without asking any toolset, and would soon end the run.
    """
    if ctx.tool_manager:
        for name in ctx.tool_manager.failed_tools - ctx.tools.keys():
            ctx.retries.pop(name, None)
