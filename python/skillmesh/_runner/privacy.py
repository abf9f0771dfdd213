"""All that a runner keeps out of its log."""

from __future__ import annotations

from .bound_values import BoundValues
from .masking import Secrets, hide


class Privacy:
    def __init__(self) -> None:
        self.bound = BoundValues()
        self.secrets = Secrets()
        """Those of every skill, since a task that one skill has started may work for another."""

    def mask(self, text: str) -> str:
        return hide(text, self.secrets.spans_in(text) + self.bound.spans_in(text))
