"""The `${VAR}`s in a manifest's `config`. Their values stay on the runner."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

# `${VAR}` or `${VAR:-default}`. `$${` stands for a literal `${`.
PLACEHOLDER = re.compile(r"\$\$\{|\$\{(\w+)(?::-([^}]*))?\}", re.ASCII)


class Config:
    def __init__(self, written: object, environment: Mapping[str, str] = os.environ) -> None:
        self.secrets: list[str] = []
        """What its variables hold, whether or not all of them are set."""
        self._environment = environment
        self._missing: dict[str, None] = {}
        self.filled = self._fill(written)

    @property
    def fault(self) -> str | None:
        if not self._missing:
            return None

        needs = f"config needs {', '.join(self._missing)} in the runner's environment"
        return needs + "; for a literal ${, write $${"

    def _fill(self, value: object) -> object:
        if isinstance(value, str):
            return PLACEHOLDER.sub(self._value_of, value)
        if isinstance(value, list):
            return [self._fill(it) for it in value]
        if isinstance(value, dict):
            return {key: self._fill(it) for key, it in value.items()}
        return value

    def _value_of(self, placeholder: re.Match[str]) -> str:
        name, default = placeholder.groups()
        if name is None:
            return "${"

        if value := self._environment.get(name):
            self.secrets.append(value)
        elif value is None and default is None:
            self._missing[name] = None
        return value or default or ""
