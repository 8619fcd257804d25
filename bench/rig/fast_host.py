"""A loopback stand-in for OpenCode that does next to nothing, and cannot tell Shunter from a peer.

A session that was prompted runs for ever, and its transcript is its prompts. Any other has answered once and is idle.
"""

import asyncio
import json
import multiprocessing
import re
import shlex
import socket
import time
from collections import defaultdict
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

import httptools
import urllib3
import uvloop

from shunter.shared.workspace import script

_MARK = re.compile(r"follow-up #(\d+)\.")
_MODEL = {"providerID": "anthropic", "id": "claude"}
_PRICES = {"input": 3, "output": 15, "cache": {"read": 0.3, "write": 3.75}}
_TOKENS = {"input": 100, "output": 500, "reasoning": 0, "cache": {"read": 80_000, "write": 0}}
_NOT_FOUND = {"_tag": "MessageNotFoundError"}
_PATIENCE_SECONDS = 60


def marked(number: int) -> str:
    """A trigger's text, by which the host knows it in any prompt."""
    return f"This is follow-up #{number}. Please also cover the empty list, and say so in the changelog."


class FastHost:
    password = "stand-in"

    def __enter__(self) -> Self:
        with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            self._process = multiprocessing.get_context("spawn").Process(target=_serve, args=(listener,), daemon=True)
            self._process.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()

    def answer_after(self, seconds: float) -> None:
        self._ask("delay", seconds)

    def arrivals(self, count: int) -> list[tuple[str, int, float]]:
        """Waits for that many follow-ups, and gives all since it was last asked: the session, number and time."""
        return self._ask("arrivals", count)

    def _ask(self, what: str, argument: float) -> Any:
        return urllib3.request("POST", f"{self.url}/{what}", json=argument, timeout=_PATIENCE_SECONDS).json()


class _Sessions:
    def __init__(self) -> None:
        self.delay = 0.0
        self.arrivals: list[tuple[str, int, float]] = []
        self._prompts: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._printed: list[str] = []

    def answer(self, method: str, path: list[str], query: str, body: Any) -> object:
        match method, path:
            case "POST", ["session", session, "prompt"]:
                now = time.time()
                self.arrivals += [(session, int(number), now) for number in _MARK.findall(body["text"])]
                prompt = {"id": body["id"], "type": "user", "text": body["text"], "time": {"created": now * 1000}}
                self._prompts[session].append(prompt)
            case "GET", ["session", "active"]:
                return {"data": list(self._prompts)}
            case "GET", ["session", session, "message"]:
                asked = parse_qs(query)
                start = int(asked.get("cursor", [0])[0])
                end = start + int(asked["limit"][0])
                return {"data": (self._prompts.get(session) or _idle())[::-1][start:end], "cursor": {"next": end}}
            case "GET", ["session", session, "message", message]:  # asked before a delivery that is late
                return next(({"data": p} for p in self._prompts.get(session, ()) if p["id"] == message), _NOT_FOUND)
            case "GET", ["session", session]:
                return {"data": {"id": session, "time": {}, "location": {"directory": "/"}}}
            case "GET", ["info"]:
                return {"version": "stand-in"}
            case "GET", ["model"]:
                return {"data": [_MODEL | {"cost": [_PRICES]}]}
            case "GET", ["config"]:
                return []
            case "POST", ["shell"]:
                self._printed.append("\0".join(["", *_fields(body["command"]), ""]))
                return {"data": {"id": len(self._printed) - 1}}
            case "GET", ["shell", number, *_]:
                output = self._printed[int(number)]
                return {"data": {"status": "exited", "exit": 0, "size": len(output), "output": output}}
        return {"data": {}}


def _fields(command: str) -> list[str]:
    """Gives what a command would print if every directory were there, outside git. Nothing is run."""
    _, _, text, _, *arguments = shlex.split(command)
    if text == script.text_of("survey"):
        given = dict(argument.split("=", 1) for argument in arguments)
        return [f"directory={given['path']}", *(f"project={path}" for path in given["projects"].splitlines())]
    # Any other with arguments asks where they are, and the one with none asks for seven variables.
    return arguments or ["value"] * 7


def _idle() -> list[dict[str, Any]]:
    now = time.time() * 1000
    answer = {"finish": "stop", "content": [], "model": _MODEL, "tokens": _TOKENS}
    return [
        {"id": "msg_answer", "type": "assistant", "time": {"created": now, "completed": now}, **answer},
        {"id": "msg_idle", "type": "idle", "outcome": "succeeded", "time": {"created": now}},
    ]


class _Connection(asyncio.Protocol):
    def __init__(self, sessions: _Sessions) -> None:
        self._sessions, self._parser = sessions, httptools.HttpRequestParser(self)

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_message_begin(self) -> None:
        self._url = self._body = b""

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        url, body, sessions = urlsplit(self._url.decode()), json.loads(self._body or b"null"), self._sessions
        match url.path.split("/")[1:]:
            case ["delay"]:
                sessions.delay = body
                self._respond(None)
            case ["arrivals"]:
                self._respond_once_arrived(body)
            case ["api", "event"]:
                self._transport.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")
                self._keep_alive()
            case ["api", *path]:
                answer = sessions.answer(self._parser.get_method().decode(), path, url.query, body)
                asyncio.get_running_loop().call_later(sessions.delay, self._respond, answer)

    def _respond_once_arrived(self, count: int) -> None:
        if len(self._sessions.arrivals) < count:
            asyncio.get_running_loop().call_later(0.01, self._respond_once_arrived, count)
        else:
            self._respond(self._sessions.arrivals)
            self._sessions.arrivals = []

    def _keep_alive(self) -> None:
        if not self._transport.is_closing():
            self._transport.write(b":\n")
            asyncio.get_running_loop().call_later(15, self._keep_alive)

    def _respond(self, answer: object) -> None:
        if not self._transport.is_closing():
            status, body = b"404 Not Found" if answer is _NOT_FOUND else b"200 OK", json.dumps(answer).encode()
            self._transport.write(b"HTTP/1.1 %b\r\ncontent-length: %d\r\n\r\n%b" % (status, len(body), body))


def _serve(listener: socket.socket) -> None:
    async def serve() -> None:
        sessions = _Sessions()
        server = await asyncio.get_running_loop().create_server(lambda: _Connection(sessions), sock=listener)
        await server.serve_forever()

    uvloop.run(serve())
