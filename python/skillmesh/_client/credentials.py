"""The accounts that a client's user has at upstreams or, without a user, the agent's own."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from typing import cast

from .._answer import Outcome
from .._errors import failure
from .messages import CredentialLink, CredentialList, CredentialStatus, Revoked

MAX_SECRET_LENGTH = 8192

Ask = Callable[[dict[str, object]], Awaitable[Outcome[object]]]


class Credentials:
    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    async def list(self) -> Outcome[CredentialList]:
        """Each credential of mesh.yaml that users connect, and whether this one has."""
        return cast("Outcome[CredentialList]", await self._ask({"op": "list"}))

    async def link(self, credential: str) -> Outcome[CredentialLink]:
        """A URL at which this user, and no other, can connect an account."""
        outcome = await self._ask({"op": "link", "credential": credential})
        return cast("Outcome[CredentialLink]", outcome)

    async def set(self, credential: str, key: str) -> Outcome[CredentialStatus]:
        """Stores an API key. It is encrypted before it leaves this process."""
        if not isinstance(key, str) or not re.fullmatch(f"[ -~]{{1,{MAX_SECRET_LENGTH}}}", key):
            return failure(
                "REQUEST_INVALID",
                f"A key or secret is one line of 1 to {MAX_SECRET_LENGTH} "
                "printable ASCII characters.",
            )

        sealing = await self._ask({"op": "sealing_key", "credential": credential})
        if not sealing.ok:
            return sealing

        routers = cast("dict[str, str]", sealing.data)
        sealed = _seal(routers["label"] + key, routers["public_key"])
        outcome = await self._ask({"op": "set", "credential": credential, "sealed": sealed})
        return cast("Outcome[CredentialStatus]", outcome)

    async def revoke(self, credential: str) -> Outcome[Revoked]:
        outcome = await self._ask({"op": "revoke", "credential": credential})
        return cast("Outcome[Revoked]", outcome)


def _seal(text: str, public_key: str) -> str:
    from joserfc import jwe, jwk

    key = jwk.OKPKey.import_key({"kty": "OKP", "crv": "X25519", "x": public_key})
    return jwe.encrypt_compact({"alg": "ECDH-ES", "enc": "A256GCM"}, text, key)
