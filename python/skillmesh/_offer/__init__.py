"""This turn's shortlist as tools, for any framework. `agents/offer/` is the TypeScript one."""

from .approval import Pause, PendingApproval
from .calls import ToolCall
from .offer import Offer
from .offers import FindError, Offers
from .options import Caller, Options
from .result import Image, Result
from .tool import Tool

__all__ = [
    "Caller",
    "FindError",
    "Image",
    "Offer",
    "Offers",
    "Options",
    "Pause",
    "PendingApproval",
    "Result",
    "Tool",
    "ToolCall",
]
