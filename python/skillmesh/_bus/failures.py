"""The failures of a request that no router answered."""

from __future__ import annotations

from .._answer import Failure
from .._errors import failure


def too_large(what: str, size: int, limit: int) -> Failure:
    message = f"{what} takes {size} bytes, and the server allows {limit}."
    return failure("PAYLOAD_TOO_LARGE", message)


def not_json(what: str, error: Exception) -> Failure:
    return failure("REQUEST_INVALID", f"{what} is not JSON: {error}.")


def no_router() -> Failure:
    message = 'No router is running. Start "skillmesh dev" or "skillmesh router".'
    return failure("SKILL_UNAVAILABLE", message)


def not_connected() -> Failure:
    return failure("SKILL_UNAVAILABLE", "There is no connection to NATS, so nothing was sent.")


def closed() -> Failure:
    return failure("SKILL_UNAVAILABLE", "The client is closed, so nothing was sent.")


def unanswered(timeout_ms: float) -> Failure:
    return failure("SKILL_UNAVAILABLE", f"No router answered within {timeout_ms} ms.")


def denied(subject: str) -> Failure:
    return failure(
        "FORBIDDEN",
        f"These credentials have no right to {subject}.",
        suggestion="Use the credentials of that role and name. "
        'After an upgrade, "skillmesh auth init" renews the rights.',
    )
