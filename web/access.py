"""Who may call what. Everything but /healthz is closed without a token."""

import hmac

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from shunter.shared.errors import ShunterError
from shunter.shared.records.installation import Installation
from shunter.shared.runtime import Runtime
from shunter.web.errors import EXPLAINED, error_response

_SEND_THE_TOKEN = "send `Authorization: Bearer <token>`; the token is in the file that `up` names"
_ROUTERS_ONLY = "/mcp takes only the Router's token; with the API token, use POST /v1/tools/{name}"


class UnauthorizedError(ShunterError):
    code = "unauthorized"
    status = 401


class RequireToken:
    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self._app, self._runtime = app, runtime
        self._installation: Installation | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and scope["path"] != "/healthz":
            try:
                await self._check(scope)
            except EXPLAINED as error:
                await error_response(error)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    async def _check(self, scope: Scope) -> None:
        if not self._fits(scope):
            # Redis may have been away when this process started, or replaced since.
            self._installation = await run_in_threadpool(self._runtime.check_store)
        if not self._fits(scope):
            raise UnauthorizedError(_ROUTERS_ONLY if scope["path"] == "/mcp" else _SEND_THE_TOKEN)

    def _fits(self, scope: Scope) -> bool:
        if self._installation is None:
            return False
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        operators = self._runtime.machine.token or self._installation.api_token
        expected = self._installation.router_token if scope["path"] == "/mcp" else operators
        return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), expected.encode())
