"""A function's docstring as the descriptions of a skill and of its parameters."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import suppress

from docstring_parser import DocstringStyle, ParseError, parse

from .signature import innermost

# Sphinx's comes last, since it takes any line that starts with a colon for a section.
STYLES = (DocstringStyle.GOOGLE, DocstringStyle.NUMPYDOC, DocstringStyle.REST)


def descriptions_of(function: Callable[..., object]) -> tuple[str, dict[str, str]]:
    """What the function does, and what each parameter is."""
    # A wrapper of a `partial` has copied the docstring of that class.
    is_own = inspect.isroutine(inspect.unwrap(function))
    text = (inspect.getdoc(function) if is_own else None) or inspect.cleandoc(
        innermost(function).__doc__ or ""
    )

    for style in STYLES:
        with suppress(ParseError):
            # The parser would take the indentation from a section that begins on the first line.
            docstring = parse(f"\n{text}", style)
            if docstring.params:
                # In NumPy's style, one entry may be about several parameters.
                return (docstring.description or "").strip(), {
                    name.strip(): (it.description or "").strip()
                    for it in docstring.params
                    for name in it.arg_name.split(",")
                }
    return text.strip(), {}
