"""What parsing has made of an input, as JSON, so that a router can hold it to the same guards.

A validator may turn "Boss", which a policy lets through, into "boss", which it does not. The values
are read from the objects that the function gets, since a serializer could hide or alter them.
"""

from __future__ import annotations

import dataclasses
import datetime
import math
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from itertools import chain, repeat
from pathlib import PurePath
from uuid import UUID

from pydantic import AnyUrl, BaseModel, NameEmail, RootModel, TypeAdapter

from .._json import Json, LongDecimal, encode
from .adapters import TIMESTAMP, fields_of, key_of, parts_of

ADDRESSES = (IPv4Address, IPv4Network, IPv6Address, IPv6Network)
WRITTEN_AS_TEXT = (UUID, PurePath, AnyUrl, NameEmail, *ADDRESSES)
TIMES = (datetime.datetime, datetime.date, datetime.time, datetime.timedelta)

# Types that have several spellings, any of which guards judge as it was sent.
READERS: dict[type, TypeAdapter[object]] = {it: TypeAdapter(it) for it in (*TIMES, Decimal)}


class Changes:
    def __init__(self, core_schemas: list[object]) -> None:
        self._keys: dict[type, dict[str, str]] = {}
        # A parsed TypedDict is a plain dict, and no longer knows its class.
        self._dict_keys: dict[str, set[str]] = {}

        for part in parts_of(core_schemas):
            if part["type"] in ("model", "dataclass"):
                fields = fields_of(part).items()
                self._keys[part["cls"]] = {name: key_of(name, it) for name, it in fields}
            elif part["type"] == "typed-dict":
                for name, field in fields_of(part).items():
                    self._dict_keys.setdefault(name, set()).add(key_of(name, field))

    def between(self, sent: Json, parsed: Json) -> Json:
        """The fields that differ, each as a whole."""
        written = self._object(sent, parsed)
        return {
            key: it
            for key, it in written.items()
            if it is not sent.get(key) and encode(it) != encode(sent.get(key))
        }

    def _value(self, sent: object, parsed: object) -> object:
        """What was sent stands for a value that has no JSON form."""
        if parsed is sent or parsed is None:
            return sent
        if isinstance(parsed, Enum):
            return self._value(sent, parsed.value)
        if isinstance(parsed, RootModel):
            return self._value(sent, parsed.root)
        if reveal := getattr(type(parsed), "get_secret_value", None):
            # A secret that the caller did not send stays in this process.
            return None if sent is None else self._value(sent, reveal(parsed))

        sent_fields = sent if isinstance(sent, dict) else {}
        if (fields := self._fields_of(parsed, sent_fields)) is not None:
            return self._object(sent_fields, fields)
        if isinstance(sent, dict):
            return self._object(sent, _attributes_of(parsed, sent))
        if isinstance(parsed, (list, tuple, deque, set, frozenset)):
            return self._array(sent if isinstance(sent, list) else [], parsed)
        return sent if _is_spelling_of(sent, parsed) else _scalar(parsed, otherwise=sent)

    def _object(self, sent: Json, parsed: Json) -> Json:
        written = {key: self._value(sent.get(key), it) for key, it in parsed.items()}
        return {**sent, **{key: it for key, it in written.items() if it is not None}}

    def _array(self, sent: list[object], parsed: Iterable[object]) -> list[object]:
        if not isinstance(parsed, (set, frozenset)):
            return list(map(self._value, chain(sent, repeat(None)), parsed))

        members = {encode(it): it for it in self._array([], list(parsed))}
        is_same = members.keys() == set(map(encode, sent))
        return sent if is_same else [members[it] for it in sorted(members)]

    def _fields_of(self, parsed: object, sent: Json) -> Json | None:
        """The fields of an object, under the names that a caller gives them."""
        if isinstance(parsed, Mapping):
            return {name: it for key, it in parsed.items() for name in self._names(key, sent)}

        keys = next((self._keys[it] for it in type(parsed).__mro__ if it in self._keys), None)
        if keys is None:
            return None

        extra = parsed.model_extra if isinstance(parsed, BaseModel) else None
        return {**(extra or {}), **{key: getattr(parsed, name, None) for name, key in keys.items()}}

    def _names(self, key: object, sent: Collection[str]) -> list[str]:
        """The name under which a dict's key was sent, or else each name that it may have."""
        written = self._value(None, key)
        if not isinstance(written, str):
            return [encode(written)]
        names = [written, *self._dict_keys.get(written, ())]
        return [it for it in names if it in sent][:1] or names


def _attributes_of(parsed: object, sent: Json) -> Json:
    """For an object that a validator has made of a dict, of a class that no hint names.

    Only what was sent or is declared as a field counts, since it may be a client that holds a key.
    """
    names = {key: key for key in sent if not key.startswith("_")}
    if isinstance(parsed, BaseModel):
        for name, field in type(parsed).model_fields.items():
            alias = field.validation_alias
            names[alias if isinstance(alias, str) else name] = name
    elif dataclasses.is_dataclass(parsed):
        names.update({it.name: it.name for it in dataclasses.fields(parsed)})
    elif isinstance(parsed, tuple):
        names.update({it: it for it in getattr(parsed, "_fields", ())})
    return {key: getattr(parsed, name, None) for key, name in names.items()}


def _scalar(parsed: object, otherwise: object) -> object:
    if isinstance(parsed, (float, Decimal)):
        return parsed if math.isfinite(parsed) else otherwise
    if isinstance(parsed, (str, int)):
        return parsed
    if isinstance(parsed, WRITTEN_AS_TEXT):
        return str(parsed)
    if isinstance(parsed, bytes):
        with suppress(UnicodeDecodeError):
            return parsed.decode()

    kind = next((it for it in TIMES if isinstance(parsed, it)), None)
    return READERS[kind].dump_python(parsed, mode="json") if kind else otherwise


def _is_spelling_of(sent: object, parsed: object) -> bool:
    """Whether the value was merely parsed. `2020-01-01` must not gain a time in that way."""
    if isinstance(sent, bool) or isinstance(parsed, bool):
        return False
    if isinstance(sent, LongDecimal) and type(parsed) is float:
        # It has been rounded, perhaps onto a limit.
        return False
    if isinstance(sent, str) and isinstance(parsed, Decimal):
        # A router does not know every text that `Decimal` reads, such as "9_00".
        return False
    if isinstance(parsed, datetime.date) and TIMESTAMP.fullmatch(str(sent)):
        # No guard reads it as a date.
        return False

    reader = READERS.get(type(parsed))
    try:
        read = reader.validate_python(sent) if reader else sent
        return parsed == read and _offset_of(parsed) == _offset_of(read)
    except ValueError:
        return False


def _offset_of(value: object) -> datetime.timedelta | None:
    """The same moment in another zone is equal, but may fall on another day."""
    return value.utcoffset() if isinstance(value, (datetime.datetime, datetime.time)) else None
