"""FastMCP, used the fast way: JSON responses, and no log line for a request."""

import sys

import message
from fastmcp import FastMCP

server = FastMCP("bench")
server.tool(message.echo)

# Without its banner, it does not ask PyPI for a newer version.
server.run(
    "http",
    show_banner=False,
    host="127.0.0.1",
    port=int(sys.argv[1]),
    json_response=True,
    uvicorn_config={"access_log": False},
)
