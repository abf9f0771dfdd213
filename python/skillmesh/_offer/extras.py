from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Goes around an adapter's imports of its framework, which may be missing or too old."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"This needs skillmesh's extra [{extra}], and Python 3.11 or newer. "
            f'Install skillmesh again as "skillmesh[{extra}]": see docs/python.md. ({error})',
            name=error.name,
        ) from error
