"""This turn's shortlist as tools, for LangChain's agents and LangGraph's graphs."""

from .._offer import FindError, PendingApproval, needs_extra

with needs_extra("langchain"):
    from ._graph import MeshTools, tools_condition
    from ._middleware import MeshMiddleware

__all__ = ["FindError", "MeshMiddleware", "MeshTools", "PendingApproval", "tools_condition"]
