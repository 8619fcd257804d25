import json
import socket
import threading
from urllib.parse import urlsplit

import urllib3

from shunter.cli.demo.standin import Answer, Call, Failure, StandIn

HELLO = {"model": "any", "messages": [{"role": "user", "content": "hello"}]}


def ask(model, body=HELLO):
    return urllib3.request("POST", f"{model.url}/messages", json=body, retries=False)


def test_a_request_without_streaming_gets_one_message():
    with StandIn(lambda request: Answer(request.prompts[0], [Call("read", {"path": "a"})], output_tokens=7)) as model:
        message = ask(model).json()
    text, call = message["content"]
    assert (text["text"], call["name"], call["input"]) == ("hello", "read", {"path": "a"})
    assert (message["stop_reason"], message["usage"]["output_tokens"]) == ("tool_use", 7)


def test_a_failure_keeps_its_status_and_headers_and_caches_nothing():
    body = HELLO | {"system": [{"type": "text", "text": "rules " * 1000, "cache_control": {"type": "ephemeral"}}]}
    with StandIn(lambda _: Failure(429, "rate_limit_error", "slow down", {"retry-after": "3"})) as model:
        refusal = ask(model, body)
        model.script = lambda _: Answer("fine")
        assert ask(model, body).json()["usage"]["cache_read_input_tokens"] == 0
    assert (refusal.status, refusal.headers["retry-after"]) == (429, "3")
    assert refusal.json()["error"] == {"type": "rate_limit_error", "message": "slow down"}


def test_a_script_that_raises_gives_a_400_with_its_text():
    with StandIn(lambda _: 1 / 0) as model:
        response = ask(model)
    assert response.status == 400
    assert "division by zero" in response.json()["error"]["message"]


def test_a_body_of_another_shape_gives_a_400():
    with StandIn(lambda _: Answer("unreached")) as model:
        assert ask(model, {"prompt": "hello"}).status == 400


def test_a_blocked_script_holds_up_no_other_request_and_its_client_may_hang_up(capfd):
    blocked, release, handlers = threading.Event(), threading.Event(), []

    def script(_):
        if not blocked.is_set():
            handlers.append(threading.current_thread())
            blocked.set()
            release.wait()
        return Answer("long " * 100_000)

    body = json.dumps(HELLO)
    with StandIn(script) as model:
        with socket.create_connection(("127.0.0.1", urlsplit(model.url).port)) as client:
            client.sendall(f"POST /v1/messages HTTP/1.1\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())
            blocked.wait()
        assert ask(model).status == 200
        release.set()
        handlers[0].join()
    assert capfd.readouterr().err == ""
