"""This turn's shortlist as tools for the OpenAI Agents SDK. See docs/openai-agents.md."""

from .._offer import FindError, PendingApproval, needs_extra

with needs_extra("openai-agents"):
    from ._pause import approval_of
    from ._tools import with_skills, with_skills_sync

__all__ = ["FindError", "PendingApproval", "approval_of", "with_skills", "with_skills_sync"]
