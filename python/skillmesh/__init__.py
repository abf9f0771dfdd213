"""Skills and agents for a skill mesh. Importing it needs only the standard library."""

from ._answer import Answer, Failure, MeshError, Outcome
from ._client.client import Client, connect
from ._client.manifest import Manifest
from ._client.messages import Card, Decision, Job, Shortlist, SkillSummary, User
from ._client.sync_client import SyncClient, connect_sync
from ._errors import SetupError
from ._skills.context import Context
from ._skills.decorator import skill
from ._skills.results import SkillError, SkillResult

__all__ = [
    "Answer",
    "Card",
    "Client",
    "Context",
    "Decision",
    "Failure",
    "Job",
    "Manifest",
    "MeshError",
    "Outcome",
    "SetupError",
    "Shortlist",
    "SkillError",
    "SkillResult",
    "SkillSummary",
    "SyncClient",
    "User",
    "connect",
    "connect_sync",
    "skill",
]
