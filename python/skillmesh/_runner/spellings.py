"""The forms in which a secret may turn up in a log line or an error."""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

# Anything shorter is a port or a flag, and hiding it would garble every message.
SHORTEST_SECRET = 4
# A shorter piece of base64 would be found in images and ids by chance.
SHORTEST_BASE64 = 8

LONG_PART = re.compile(r"[\w~-]{8,}", re.ASCII)
WORD = re.compile(r"[A-Z]?[a-z]{1,15}")
PASSWORD_IN_URL = re.compile(r"://[^:/@]*:(.+)@")

# What the JSON writers of Go, Gson and .NET escape beyond what they must.
ALSO_ESCAPED = ("[<>&]", "[<>&=']", "[<>&'+`]")
# What the usual encoders of URLs leave as it is.
LEFT_IN_URLS = ("", "/", "!'()*", "!'()*;/?:@&=+$,#")


def spellings_of(secret: str, *, keep_words: bool = False) -> set[str]:
    """With `keep_words`, an ordinary word within the secret is not among them."""
    secret = secret.strip()
    if len(secret) < SHORTEST_SECRET:
        return set()

    # A variable may hold a URL, a key of many lines or `Bearer TOKEN`, and one part may be quoted.
    parts = [it for it in LONG_PART.findall(secret) if not (keep_words and WORD.fullmatch(it))]
    parts += [line.strip() for line in secret.split("\n")]
    for password in PASSWORD_IN_URL.findall(secret):
        parts += [password, unquote(password)]

    raw = secret.encode(errors="replace")
    in_python = [repr(secret)[1:-1], repr(raw)[2:-1]]
    whole = [
        secret,
        unquote(secret),
        *in_python,
        *_in_json(secret),
        *_in_url(raw),
        *_in_base64(raw),
    ]
    return {it for it in whole + parts if len(it) >= SHORTEST_SECRET}


def _in_json(secret: str) -> Iterator[str]:
    plain = json.dumps(secret, ensure_ascii=False)[1:-1]
    escaped = [re.sub(marks, lambda it: f"\\u{ord(it[0]):04x}", plain) for marks in ALSO_ESCAPED]

    yield from (plain, plain.replace("/", "\\/"))
    for text in (*escaped, json.dumps(secret)[1:-1]):
        yield from (text, re.sub(r"(?<=\\u)\w{4}", lambda it: it[0].upper(), text))


def _in_url(secret: bytes) -> Iterator[str]:
    in_forms = [quote(secret, safe=f"{left} ").replace(" ", "+") for left in ("", "*")]

    for text in (*in_forms, *(quote(secret, safe=left) for left in LEFT_IN_URLS)):
        yield from (text, re.sub("%..", lambda it: it[0].lower(), text))


def _in_base64(secret: bytes) -> Iterator[str]:
    """Base64 spells three bytes at a time, so a secret within a longer text has three spellings.

    Each leaves out the characters at its ends that also depend on the bytes beside the secret.
    """
    for offset in range(3):
        shifted = bytes(offset) + secret
        certain = slice(math.ceil(offset * 4 / 3), len(shifted) * 4 // 3)

        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            text = encode(shifted).decode()[certain]
            if len(text) >= SHORTEST_BASE64:
                yield from (text, quote(text, safe=""), text.replace("/", "\\/"))
