"""How a skill fails on purpose."""

from __future__ import annotations

from dataclasses import dataclass


class SkillError(Exception):
    """A failure that is meant for the caller. Anything else that a skill raises is a crash."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        suggestion: str | None = None,
        retryable: bool | None = None,
        retry_after_ms: int | None = None,
        details: dict[str, object] | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.suggestion = suggestion
        self.retryable = retryable
        self.retry_after_ms = retry_after_ms
        self.details = details

    def __reduce__(self) -> tuple[object, ...]:
        """A process pool pickles it, and pickle would call the constructor with no code."""
        return Exception.__new__, (type(self), *self.args), vars(self)


@dataclass
class SkillResult:
    """An outcome as a value, for a skill that would rather return a failure than raise it."""

    success: bool = True
    data: object = None
    error_code: str | None = None
    error_message: str | None = None
    suggestion: str | None = None
