"""Signed webhooks. The signature stands in for the token."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from shunter.shared.channels import channel
from shunter.shared.channels.ingest import receive
from shunter.shared.channels.interface import Handshake
from shunter.shared.runtime import Runtime
from shunter.web.bodies import raw_body


def hooks(runtime: Runtime) -> APIRouter:
    routes = APIRouter()

    @routes.post("/hooks/{source}", status_code=202)
    async def take_delivery(source: str, request: Request) -> JSONResponse:
        """Takes one delivery from the channel of that name."""
        body = await raw_body(request, channel(runtime.options, source).body_bytes)
        heard = await run_in_threadpool(receive, runtime.store, source, request.headers, body)
        return JSONResponse(heard.answer) if isinstance(heard, Handshake) else JSONResponse(heard, 202)

    return routes
