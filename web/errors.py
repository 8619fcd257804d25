"""The one shape of every HTTP error."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from redis.exceptions import OutOfMemoryError
from starlette.exceptions import HTTPException

from shunter.shared.errors import InvalidError, ShunterError, UnavailableError
from shunter.shared.store.connection import OUTAGES

EXPLAINED = (ShunterError, *OUTAGES, OutOfMemoryError)


def explained(error: Exception) -> ShunterError:
    if isinstance(error, ShunterError):
        return error
    if isinstance(error, RequestValidationError):
        return InvalidError("; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()))
    if isinstance(error, HTTPException):
        refusal = ShunterError(error.detail, code=error.detail.lower().replace(" ", "_"))
        refusal.status = error.status_code
        return refusal
    state = "full" if isinstance(error, OutOfMemoryError) else "unreachable"
    return UnavailableError(f"Redis is {state}, so nothing was acknowledged; try again")


def error_response(error: Exception) -> JSONResponse:
    cause = explained(error)
    headers = {503: {"Retry-After": "1"}, 401: {"WWW-Authenticate": "Bearer"}}.get(cause.status)
    return JSONResponse({"error": {"code": cause.code, "message": str(cause)}}, cause.status, headers)


def render_errors(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> JSONResponse:
        return error_response(error)

    for kind in (*EXPLAINED, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, handle)
