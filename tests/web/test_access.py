"""Which token opens what."""

import re
import stat

LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def status(stack, method, path, token, body=None):
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    return stack.http(
        method, path, body, headers=headers | ({"Authorization": f"Bearer {token}"} if token else {})
    ).status


def test_only_healthz_is_open_and_each_token_opens_its_own_side(stopped_stack):
    stack = stopped_stack.start("web")
    routers = stack.runtime.check_store().router_token
    documented = stack.get("/openapi.json")["paths"]
    routes = [(method.upper(), re.sub(r"{\w+}", "x", path)) for path in documented for method in documented[path]]
    closed = [route for route in routes if route[1].startswith("/v1/")] + [("GET", "/openapi.json"), ("GET", "/none")]

    assert ("POST", "/v1/triggers") in closed
    for token in (None, "wrong", "é", stack.token[:-1], routers):
        assert {status(stack, method, path, token) for method, path in closed} == {401}
    assert status(stack, "GET", "/healthz", None) == status(stack, "GET", "/v1/status", stack.token) == 200
    assert [status(stack, "POST", "/mcp", token, LIST_TOOLS) for token in (None, stack.token, routers)] == [
        401,
        401,
        200,
    ]
    assert stat.S_IMODE(stack.runtime.machine.token_file.stat().st_mode) == 0o600


def test_a_token_in_the_environment_takes_the_place_of_the_stored_one(stopped_stack):
    stack, stored = stopped_stack, stopped_stack.token
    stack.environ["SHUNTER_TOKEN"] = "my-own\n"  # as a secrets file ends
    stack.start("web")

    assert [status(stack, "GET", "/v1/status", token) for token in ("my-own", stored)] == [200, 401]
    assert stack.runtime.machine.token_file.read_text() == "my-own"
