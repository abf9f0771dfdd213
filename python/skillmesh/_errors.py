"""The mesh's error codes, and the failures that are made in this process."""

from __future__ import annotations

from typing import NamedTuple

from ._answer import Failure, MeshError


class SetupError(Exception):
    """A problem with the settings or the environment. Its message says how to fix it."""


class Defaults(NamedTuple):
    retryable: bool
    suggestion: str


def _final(suggestion: str) -> Defaults:
    return Defaults(False, suggestion)


def _passing(suggestion: str) -> Defaults:
    return Defaults(True, suggestion)


# A test holds this to the catalogue in `contracts/errors.ts`.
CATALOGUE = {
    "REQUEST_INVALID": _final("Correct the request as the message says, then send it again."),
    "PAYLOAD_TOO_LARGE": _final("Send or ask for less data at a time."),
    "SKILL_NOT_FOUND": _final("Use the exact name of a listed skill."),
    "SKILL_UNAVAILABLE": _passing("Try again in a few seconds, or use another skill."),
    "SKILL_DISABLED": _final(
        "An operator has switched this skill off. Use another, or tell the user."
    ),
    "INPUT_MISSING_FIELD": _final(
        "Add the missing fields. Ask the user for values you do not have."
    ),
    "INPUT_INVALID_FORMAT": _final("Correct the listed fields, then call again."),
    "INPUT_OUT_OF_RANGE": _final("Choose values within the stated limits, then call again."),
    "CONTEXT_MISSING": _final(
        "The application has not said who the user is. Do not supply it yourself."
    ),
    "CONTEXT_CONFLICT": _final("Read the context again, and then decide what to write."),
    "WORKFLOW_FAILED": _final("The workflow is faulty. Tell the user that it could not finish."),
    "OUTPUT_INVALID": _final("The skill is faulty. Tell the user that it gave no usable result."),
    "EXECUTION_ERROR": _passing("Try once more, then tell the user that the skill failed."),
    "SKILL_CRASHED": _final(
        "This input brings the skill down. Do not send it again. Tell the user."
    ),
    "EXECUTION_TIMEOUT": _passing("Try once more, asking for less if you can."),
    "OUTCOME_UNKNOWN": _final("The call may have taken effect. Check before you repeat it."),
    "CANCELLED": _final("The call was cancelled. Do not repeat it unless the user asks."),
    "CIRCUIT_OPEN": _passing("This skill keeps failing and is resting. Wait, or use another."),
    "CONFIRMATION_REQUIRED": _final(
        "Tell the user that a person must approve this. Once they have, repeat the same call."
    ),
    "APPROVAL_DENIED": _final("A person refused this. Do not try again. Tell the user."),
    "APPROVAL_EXPIRED": _final(
        "If it is still wanted, call again without approval_id to ask anew."
    ),
    "IDEMPOTENCY_CONFLICT": _final("Use a new idempotency key for a different call."),
    "JOB_NOT_FOUND": _final("Use the job_id from the answer to the call that started the job."),
    "RATE_LIMITED": _passing("Wait, then try again."),
    "OVERLOADED": _passing("Wait a moment, then try again."),
    "QUOTA_EXCEEDED": _passing(
        "Free room as the message says, or tell the user. Do not retry at once."
    ),
    "STORE_FULL": _passing("Tell the user that the mesh is out of storage. Do not retry at once."),
    "MODEL_NOT_CONFIGURED": _final("This needs a language model. Tell the user to set one up."),
    "MODEL_UNAVAILABLE": _passing("Try again in a moment."),
    "MODEL_FAILED": _final("The language model gave nothing usable. Tell the user why."),
    "MANIFEST_INVALID": _final("Correct the manifest as the message says."),
    "VERSION_CONFLICT": _final("Give the changed skill a new version number."),
    "FORBIDDEN": _final("Do not try again. Tell the user that this is not allowed."),
    "POLICY_DENIED": _final(
        "A rule forbids this call. Do not look for a way round it. Tell the user."
    ),
    "UNAUTHENTICATED": _final("Sign in, and send the request again with a valid token."),
    "AUTHORIZATION_REQUIRED": _final(
        "Tell the user to connect their account as the message says. "
        "Once they have, repeat the call."
    ),
    "CANNOT_ISOLATE": _passing("Send the request again without isolate."),
    "RUNNER_UNKNOWN": _passing("Announce the runner and its skills again."),
}

_SKILLS_OWN = _final("Tell the user what went wrong. The same call will fail again.")


def failure(
    code: str,
    message: str,
    *,
    retryable: bool | None = None,
    suggestion: str | None = None,
    retry_after_ms: int | None = None,
    details: dict[str, object] | None = None,
) -> Failure:
    """The code is from the catalogue, or is one that a skill declares."""
    defaults = CATALOGUE.get(code, _SKILLS_OWN)
    error = MeshError(
        code=code,
        message=message,
        retryable=defaults.retryable if retryable is None else retryable,
        suggestion=defaults.suggestion if suggestion is None else suggestion,
    )

    if retry_after_ms is not None:
        error["retry_after_ms"] = retry_after_ms
    if details is not None:
        error["details"] = details
    return Failure(ok=False, error=error)


def cancelled() -> Failure:
    return failure("CANCELLED", "The call was cancelled.")
