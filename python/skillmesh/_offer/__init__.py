"""This turn's shortlist as tools, for any framework. `agents/offer/` is the TypeScript one."""

from .approval import Pause, PendingApproval
from .calls import ToolCall, read_arguments
from .extras import needs_extra
from .offer import Offer
from .offers import AnyClient, FindError, Offers
from .options import Caller, Options
from .result import Image, Result
from .tool import Tool

__all__ = [
    "AnyClient",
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
    "needs_extra",
    "read_arguments",
]
