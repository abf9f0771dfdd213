"""client.py URL: signs in with the official client, 1.x or 2.x, and prints what it then gets.

It prints the URL at which the user signs in, and reads the one that their browser is sent back to.
"""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl, urlparse

import mcp
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import auth

IS_CURRENT = hasattr(mcp, "Client")
URL = sys.argv[1]


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


async def open_browser(url):
    print("Sign in at", url, flush=True)


async def read_callback():
    back = dict(parse_qsl(urlparse(input()).query))
    return auth.AuthorizationCodeResult(**back) if IS_CURRENT else (back["code"], back["state"])


@asynccontextmanager
async def connect():
    metadata = auth.OAuthClientMetadata(
        redirect_uris=["http://127.0.0.1/callback"], token_endpoint_auth_method="none"
    )
    oauth = OAuthClientProvider(URL, metadata, Storage(), open_browser, read_callback)
    httpx = __import__("httpx2" if IS_CURRENT else "httpx")

    async with httpx.AsyncClient(auth=oauth, timeout=60) as http:
        transport = streamable_http_client(URL, http_client=http)
        if IS_CURRENT:
            async with mcp.Client(transport) as client:
                yield client
        else:
            async with transport as (read, write, _), mcp.ClientSession(read, write) as session:
                await session.initialize()
                yield session


async def main():
    async with connect() as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        oversized = await client.call_tool("whoami", {"text": '\\"}]' * 2**20})
        after = await client.call_tool("whoami", {})

    texts = [json.loads(result.content[0].text) for result in (oversized, after)]
    print(json.dumps({"tools": tools, "oversized": texts[0], "after": texts[1]}))


asyncio.run(main())
