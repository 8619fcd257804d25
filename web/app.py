"""Everything that `web` serves."""

from importlib.metadata import version

from fastapi import FastAPI
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp
from starlette.routing import Route

from shunter.shared.runtime import Runtime
from shunter.web.access import RequireToken
from shunter.web.api import api
from shunter.web.errors import render_errors
from shunter.web.router_tools import mcp_sessions


def build_app(runtime: Runtime) -> FastAPI:
    sessions = mcp_sessions(runtime)
    app = FastAPI(
        title="Shunter", version=version("shunter"), lifespan=lambda _: sessions.run(), docs_url=None, redoc_url=None
    )
    app.include_router(api(runtime))
    app.router.routes.append(Route("/mcp", StreamableHTTPASGIApp(sessions), methods=["POST"]))
    app.add_middleware(RequireToken, runtime=runtime)
    render_errors(app)

    @app.get("/healthz")
    async def healthz() -> dict[str, bool]:
        """Liveness only: a restart would not bring Redis or the host back."""
        return {"ok": True}

    return app
