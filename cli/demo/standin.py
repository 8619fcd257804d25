"""A scripted stand-in for the model, on loopback, that speaks Anthropic's Messages protocol."""

import json
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self
from urllib.parse import urlsplit

from shunter.cli.demo import wire
from shunter.cli.demo.exchange import Answer, Call, Failure, StandInRequest
from shunter.cli.demo.prefix_cache import PrefixCache, Usage, count_tokens

__all__ = ["Answer", "Call", "Failure", "Script", "StandIn", "StandInRequest", "Usage"]

Script = Callable[[StandInRequest], Answer | Failure]

# OpenCode rejects a summary that lacks its template's headings.
_SUMMARY = """\
## Objective
- Carry on with the task.
"""


class StandIn:
    """Answers keep-alives and compactions itself, and all else by `script`, which runs in a thread and may block."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.requests: list[StandInRequest] = []
        self.cache_ttl_seconds: float = 300
        self._cache = PrefixCache()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), name="stand-in", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request: StandInRequest) -> Answer | Failure:
        request.usage, keep = self._cache.bill(request.body, request.at, self.cache_ttl_seconds)
        self.requests.append(request)
        answer = self._decide(request)
        if isinstance(answer, Failure):
            request.usage = Usage()
            return answer
        keep()
        written = answer.text + "".join(json.dumps(call.input) for call in answer.calls)
        request.usage.output = count_tokens(written) if answer.output_tokens is None else answer.output_tokens
        return answer

    def _decide(self, request: StandInRequest) -> Answer | Failure:
        if request.is_keepalive:
            return Answer("OK")
        if request.is_compaction:
            return Answer(_SUMMARY)
        try:
            return self.script(request)
        except Exception as error:
            # A 400 is not retried, so the run fails at once and shows why.
            return Failure(400, "invalid_request_error", f"the script raised {type(error).__name__}: {error}")


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, stand_in: StandIn) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.stand_in = stand_in


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # headers and body leave in one packet
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # an interrupted run hangs up
            super().handle()

    def finish(self) -> None:
        with suppress(ConnectionError):
            super().finish()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        at = time.time()
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        if urlsplit(self.path).path != "/v1/messages":
            return self._fail(Failure(404, "not_found_error", "only /v1/messages is served"))
        try:
            request = StandInRequest(self.headers.get("x-opencode-session-id", ""), at, json.loads(content))
            answer = self.server.stand_in.answer(request)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return self._fail(Failure(400, "invalid_request_error", f"not a Messages request: {error!r}"))
        if isinstance(answer, Failure):
            return self._fail(answer)
        message = wire.message(request, answer)
        if request.body.get("stream"):
            return self._send(200, wire.event_stream(message), {"content-type": "text/event-stream"})
        return self._send(200, json.dumps(message), {"content-type": "application/json"})

    def _fail(self, failure: Failure) -> None:
        headers = {"content-type": "application/json", **failure.headers}
        self._send(failure.status, json.dumps(wire.error(failure)), headers)

    def _send(self, status: int, text: str, headers: Mapping[str, str]) -> None:
        content = text.encode()
        self.send_response(status)
        for name, value in {**headers, "content-length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
