"""The mesh's skills as a toolset for Pydantic AI. See docs/pydantic-ai.md."""

from .._offer import FindError, PendingApproval, needs_extra

with needs_extra("pydantic-ai"):
    from ._toolset import MeshToolset

__all__ = ["FindError", "MeshToolset", "PendingApproval"]
