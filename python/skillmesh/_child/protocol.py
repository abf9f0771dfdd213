"""What a child process and its runner agree on. The Node runner has the same values."""

from __future__ import annotations

from .._json import Json

# No NATS server takes a larger message, and a runner kills a child that sends one.
MAX_MESSAGE_BYTES = 64 * 2**20
TEARDOWN_SECONDS = 5
# Work that goes on for so long after its skill's own timeout is taken never to end, and so is a
# block of the event loop.
STUCK_SECONDS = 10


def unstarted(failed: Json) -> Json:
    """Promises that the call had no effect, so that it may be sent again."""
    return {**failed, "started": False}
