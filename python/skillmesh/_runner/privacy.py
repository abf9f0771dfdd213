"""All that a runner keeps out of its log."""

from __future__ import annotations

from .bound_values import BoundValues
from .masking import Mask, Secrets, hide


class Privacy:
    def __init__(self) -> None:
        self.bound = BoundValues()
        self.secrets = Secrets()
        """Those of every skill, for text that cannot be traced to one."""
        self.mask = self.mask_with(self.secrets)

    def mask_with(self, secrets: Secrets) -> Mask:
        """Hides these secrets, and every bound value."""
        return lambda text: hide(text, secrets.spans_in(text) + self.bound.spans_in(text))
