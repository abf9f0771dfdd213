"""Skills and agents for a skill mesh. Importing it needs only the standard library."""

# Each name is imported on first use. A module that was imported here would hide a user's file of
# the same name, such as `secrets.py`, or under `python -m` be hidden by it. That goes for `typing`
# too, and type checkers know this constant by its name.
TYPE_CHECKING = False

if TYPE_CHECKING:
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

_NAMES_BY_MODULE = {
    "._answer": ["Answer", "Failure", "MeshError", "Outcome"],
    "._client.client": ["Client", "connect"],
    "._client.manifest": ["Manifest"],
    "._client.messages": ["Card", "Decision", "Job", "Shortlist", "SkillSummary", "User"],
    "._client.sync_client": ["SyncClient", "connect_sync"],
    "._errors": ["SetupError"],
    "._skills.context": ["Context"],
    "._skills.decorator": ["skill"],
    "._skills.results": ["SkillError", "SkillResult"],
}

# A type checker that saw this would accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
