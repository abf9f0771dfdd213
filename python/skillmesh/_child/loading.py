"""Imports the user's code."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from .files import INSTALLED, is_standard, is_users


def cache_no_users_bytecode() -> None:
    """It would hide an edit within the same second. Installed packages are still cached."""
    write = SourceFileLoader.set_data

    def set_data(loader: SourceFileLoader, path: str, data: bytes, **options: int) -> None:
        if not is_users(loader.path):
            write(loader, path, data, **options)

    SourceFileLoader.set_data = set_data  # type: ignore[assignment, method-assign]


def import_folder(file: Path) -> ModuleType:
    """Modules beside `execute.py` come before all others, as they do for a script."""
    sys.path.insert(0, str(file.parent))
    return importlib.import_module(file.stem)


def import_file(file: Path) -> ModuleType:
    """A file of skills is often named for what it wraps, so `email.py` must not hide `email`."""
    top = file.absolute()
    while top.parent.name and (top.parent / "__init__.py").is_file():
        top = top.parent

    is_package = top.is_dir()
    name = top.name if is_package else top.stem
    source = top / "__init__.py" if is_package else top
    is_taken = _is_taken(name, source, is_package)

    if is_taken:
        _search_last(top.parent)
    else:
        installed = (at for at, path in enumerate(sys.path) if INSTALLED.search(path))
        sys.path.insert(next(installed, len(sys.path)), str(top.parent))
    _search_last(file.absolute().parent, Path.cwd())

    module = _execute(f"{name.replace('.', '_')}_skills" if is_taken else name, source)
    inside = file.absolute().relative_to(top).with_suffix("").parts if is_package else ()
    for part in inside:
        if part != "__init__":
            module = importlib.import_module(f"{module.__name__}.{part}")
    return module


def _search_last(*folders: Path) -> None:
    sys.path.extend(it for it in map(str, folders) if it not in sys.path)


def _is_taken(name: str, source: Path, is_package: bool) -> bool:
    """Whether `import name` must go on meaning another module."""
    if "." in name or name in sys.modules:
        return True

    spec = find_spec(name)
    if spec is None or spec.origin == str(source):
        return False
    if not is_package:
        return True

    # An installed package of the same name is a copy of this one, whose files import each other.
    return spec.origin is not None and (not spec.has_location or is_standard(spec.origin))


def _execute(name: str, source: Path) -> ModuleType:
    loader = SourceFileLoader(name, str(source))
    spec = spec_from_file_location(name, source, loader=loader)
    assert spec, "A given loader always has one."

    # Dataclasses, pickle and pydantic look a class's module up by its name.
    module = sys.modules[name] = module_from_spec(spec)
    loader.exec_module(module)
    return module
