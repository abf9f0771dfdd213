"""Skills and agents for a skill mesh. Importing it needs only the standard library."""

from ._skills.context import Context
from ._skills.decorator import skill
from ._skills.results import SkillError, SkillResult

__all__ = ["Context", "SkillError", "SkillResult", "skill"]
