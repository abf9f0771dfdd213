"""Importing this fails, with the command that helps, where `@skill` lacks its libraries."""

import shlex
import sys
from pathlib import Path

try:
    import docstring_parser  # noqa: F401
    from pydantic import with_config  # noqa: F401 (pydantic 1 does not have it)
except ImportError as error:
    _project = Path(__file__).parents[2]
    _wanted = (
        [str(_project)]
        if (_project / "pyproject.toml").exists()
        else ["pydantic>=2.11", "docstring-parser"]
    )
    raise ImportError(
        f"@skill needs pydantic 2 and docstring-parser, and {sys.executable} lacks {error.name}. "
        f"Install them with: {shlex.join([sys.executable, '-m', 'pip', 'install', *_wanted])}"
    ) from None
