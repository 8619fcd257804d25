"""Calling a Router's tool as its host does, where a model in between would be in the way."""

import json

from shunter.shared.opencode.host import CALLER_KEY


def mcp_call(stack, token, session_id, name, arguments):
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
    }
    params = {"name": name, "arguments": arguments, "_meta": {CALLER_KEY: session_id}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    result = stack.http("POST", "/mcp", call, headers=headers).json()["result"]
    assert not result.get("isError"), result
    return json.loads(result["content"][0]["text"])
