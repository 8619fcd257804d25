"""The one shape of every HTTP error."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from redis.exceptions import OutOfMemoryError, ResponseError
from starlette.exceptions import HTTPException

from shunter.shared.errors import InvalidError, SetupError, ShunterError, UnavailableError
from shunter.shared.store.connection import OUTAGES

EXPLAINED = (ShunterError, *OUTAGES, ResponseError)


def explained(error: Exception) -> ShunterError:
    if isinstance(error, SetupError):  # the sender did no wrong, and should keep its message until this is mended
        return UnavailableError(str(error), code=error.code)
    if isinstance(error, ShunterError):
        return error
    if isinstance(error, RequestValidationError):
        return InvalidError("; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()))
    if isinstance(error, HTTPException):
        code = error.detail.lower().replace(" ", "_")
        refusal = ShunterError(f"{error.detail}; GET /openapi.json lists the routes", code=code)
        refusal.status = error.status_code
        return refusal
    return UnavailableError(f"Redis is {_state_of_redis(error)}, so nothing was acknowledged; try again")


def _state_of_redis(error: Exception) -> str:
    if isinstance(error, OUTAGES):
        return "unreachable"
    return "full" if isinstance(error, OutOfMemoryError) else f"refusing commands ({error})"


def error_response(error: Exception) -> JSONResponse:
    cause = explained(error)
    headers = {503: {"Retry-After": "1"}, 401: {"WWW-Authenticate": "Bearer"}}.get(cause.status)
    if isinstance(error, HTTPException) and error.headers:
        headers = dict(error.headers)
    return JSONResponse({"error": {"code": cause.code, "message": str(cause)}}, cause.status, headers)


def render_errors(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> JSONResponse:
        return error_response(error)

    for kind in (*EXPLAINED, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, handle)
