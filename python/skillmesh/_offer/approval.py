"""Calls that wait for an approver. Nothing here decides: it only asks the mesh what was decided."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Final, TypedDict, cast

from .._answer import Answer, Failure
from .._client.client import Client
from .._client.messages import Decision
from .._errors import failure
from .._json import Json, decode, encode
from .calls import ToolCall, read_arguments
from .options import Caller
from .repeats import may_be_same
from .result import Result, result_of
from .text import canonical_json, sha256
from .tool import Tool

# A skill that needs a second approval runs again from its start, so without a limit it could ask
# for ever.
MOST_APPROVALS = 8

_DETAILS: Final = ("approval_id", "summary", "expires_at")


class PendingApproval(TypedDict):
    """What a framework's pause tells the program."""

    approval_id: str
    summary: str
    skill: str
    input: Json
    expires_at: str


@dataclass(frozen=True)
class Call:
    """All that is needed to send a call again, in any process."""

    tool: Tool
    input: Json
    idempotency_key: str
    decision_id: str | None
    approval_id: str | None = None

    def repeats(self, other: Call) -> bool:
        """Whether the mesh may give this call the other's approval."""
        is_same_skill = self.tool.skill == other.tool.skill
        return is_same_skill and may_be_same(self.tool, self.input, other.input)


@dataclass(frozen=True)
class Pause:
    """A call that has not run, since it waits for an approver."""

    call: Call
    approval: PendingApproval
    message: str

    @property
    def tool(self) -> Tool:
        return self.call.tool

    def is_for(self, tool_call: ToolCall) -> bool:
        """Whether the tool call still has the arguments with which it paused."""
        read = read_arguments(tool_call.arguments)
        if isinstance(read, Failure):
            return False
        return canonical_json(self.tool.input_of(read[0])) == canonical_json(self.call.input)

    def for_repeat(self, call: Call) -> Pause:
        """The same approval, with the input that resuming would send."""
        call = replace(call, approval_id=self.call.approval_id)
        return Pause(call, self.approval | {"input": call.input}, self.message)

    async def may_be_open(self, mesh: Client) -> bool:
        """Whether its approval may let a call run, now or later."""
        decision = await mesh.decision(self.approval["approval_id"], timeout_ms=0)
        if decision.ok:
            return decision.data["state"] in ("pending", "approved")
        return decision.error.code != "APPROVAL_EXPIRED"

    def as_result(self) -> Result:
        """`CONFIRMATION_REQUIRED`, for the model of a run that cannot pause."""
        return result_of(failure("CONFIRMATION_REQUIRED", self.message, details=self._details()))

    def as_rejected(self, reason: str | None = None) -> Result:
        """For the model, when the program has rejected the call. `pause_of` reads it back."""
        message = f"This call was rejected, and has not run{f': {reason}' if reason else '.'}"
        return result_of(failure("APPROVAL_DENIED", message, details=self._details()))

    def _details(self) -> Json:
        return {name: self.approval[name] for name in _DETAILS}

    def dumps(self) -> str:
        """As text, which any framework's state can hold without changing a number."""
        return encode(asdict(self))

    @staticmethod
    def loads(text: str) -> Pause:
        fields = cast("dict[str, Any]", decode(text))
        call = Call(**fields["call"] | {"tool": Tool(**fields["call"]["tool"])})
        return Pause(call, fields["approval"], fields["message"])


async def send(mesh: Client, caller: Caller, call: Call) -> Answer[object] | Pause:
    for _ in range(MOST_APPROVALS):
        answer = await mesh.invoke(
            call.tool.skill,
            call.input,
            idempotency_key=call.idempotency_key,
            decision_id=call.decision_id,
            approval_id=call.approval_id,
            session_id=caller.session_id,
            task_id=caller.task_id,
        )
        pause = _pause_in(answer, call)
        if pause is None:
            return answer
        if not any(warning["code"] == "IDEMPOTENT_REPLAY" for warning in answer.warnings):
            return pause

        # A nested call asked for the approval. The outer skill has already run, and its key replays
        # that request for ever. So once it is approved, the call goes again under a new key.
        approval_id = pause.approval["approval_id"]
        decision = await mesh.decision(approval_id, timeout_ms=0)
        if not decision.ok:
            return pause if decision.error.retryable else decision
        if decision.data["state"] == "pending":
            return pause
        if decision.data["state"] not in ("approved", "spent"):
            return _refusal_by(decision.data)

        key = sha256(f"{call.idempotency_key} {approval_id}")
        call = replace(pause.call, idempotency_key=key)
    return answer


def _refusal_by(decision: Decision) -> Failure:
    details: Json = {"approval_id": decision["approval_id"]}
    if decision["state"] != "denied":
        return failure("APPROVAL_EXPIRED", f"The approval is {decision['state']}.", details=details)

    reason = decision.get("reason")
    message = f"{decision.get('approver')} denied this call{f': {reason}' if reason else '.'}"
    return failure("APPROVAL_DENIED", message, details=details)


def _pause_in(answer: Answer[object], call: Call) -> Pause | None:
    if answer.ok or answer.error.code != "CONFIRMATION_REQUIRED":
        return None
    return pause_of(call, answer.error.details, answer.error.message)


def pause_of(call: Call, details: Mapping[str, object], message: str) -> Pause | None:
    """From the details of an error, if they name an approval."""
    approval_id = details.get("approval_id")
    if not isinstance(approval_id, str):
        return None

    approval = PendingApproval(
        approval_id=approval_id,
        summary=str(details.get("summary", "")),
        skill=call.tool.skill,
        input=call.input,
        expires_at=str(details.get("expires_at", "")),
    )
    return Pause(replace(call, approval_id=approval_id), approval, message)
