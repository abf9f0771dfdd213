"""A service on the official SDK that checks bearer tokens: accounts.py PORT."""

import sys

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer

URL = f"http://127.0.0.1:{sys.argv[1]}"


class Verifier:
    async def verify_token(self, token: str) -> AccessToken | None:
        user = token.removeprefix("token-of-")
        return AccessToken(token=token, client_id=user, scopes=[]) if user != token else None


server = MCPServer(
    "accounts",
    token_verifier=Verifier(),
    auth=AuthSettings(issuer_url=URL, resource_server_url=URL),
)


@server.tool()
def whoami() -> dict[str, str]:
    access = get_access_token()
    return {"user": access.client_id, "token": access.token}


server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
