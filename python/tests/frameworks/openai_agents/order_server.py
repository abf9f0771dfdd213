"""An MCP server with one tool, by hand, since importing a library for it takes seconds."""

import json
import sys

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "orders", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "get_order", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "from the server"}]},
}

for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = RESULTS.get(request["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown."}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
