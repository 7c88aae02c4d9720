"""The FastAPI application: routes, errors as JSON, and limits on what is sent."""

import asyncio
import mimetypes
from collections.abc import Sequence
from pathlib import Path

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import cbir
from cbir.errors import CbirError, NotFoundError
from cbir.limits import MAX_SEARCH_FILE_BYTES, MAX_UPLOAD_BYTES
from cbir.server.decoding import WORKERS
from cbir.server.inputs import refuse_unknown_parameters
from cbir.server.outputs import Refusal, refusal
from cbir.server.routes import (
    collections,
    desktop,
    duplicates,
    maps,
    models,
    pictures,
    results,
    saved,
    searches,
    tags,
)
from cbir.server.updates import BusyError
from cbir.server.workspace import ForbiddenError, OutdatedError, Workspace
from cbir.text import printable

MAX_JSON_BYTES = 1_000_000
BODY_LIMITS = {"/api/searches/upload": MAX_UPLOAD_BYTES, "/api/saved": MAX_SEARCH_FILE_BYTES}
_STATUS_OF = {NotFoundError: 404, ForbiddenError: 403, BusyError: 409, OutdatedError: 410}


def create(workspace: Workspace, scripts: Path | None = None) -> FastAPI:
    """`scripts` is the folder of the page's JavaScript."""
    api = FastAPI(
        title="cbir",
        summary="Image search that learns what you mean",
        version=cbir.__version__,
        openapi_url="/api/openapi.json",
        # Both pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redirect_slashes=False,
        responses={"4XX": {"model": Refusal, "description": "Refused"}},
        generate_unique_id_function=lambda route: route.name,
    )
    api.state.workspace = workspace
    api.state.decoding_turns = asyncio.Semaphore(WORKERS)
    routes = (collections, duplicates, models, pictures, searches, results, saved, tags, maps)
    for module in (*routes, desktop):
        api.include_router(
            module.router, prefix="/api", dependencies=[Depends(refuse_unknown_parameters)]
        )
    if scripts:
        # Windows may have registered another type, with which a browser would not run them.
        mimetypes.add_type("text/javascript", ".js")
        api.mount("/ui/js", StaticFiles(directory=scripts))
    api.add_middleware(_Limits)

    @api.exception_handler(CbirError)
    async def refuse(_: Request, error: CbirError) -> JSONResponse:
        body = refusal(workspace, error).model_dump(exclude_none=True)
        return JSONResponse(body, _STATUS_OF.get(type(error), 400))

    @api.exception_handler(RequestValidationError)
    async def reject(_: Request, error: RequestValidationError) -> JSONResponse:
        # A body stays bytes only if it was not declared to be JSON.
        if isinstance(error.body, bytes):
            remedy = "Send the body as JSON, with the header `Content-Type: application/json`."
            return JSONResponse({"detail": remedy}, 422)
        # The default answer repeats the input, which may be huge or not even text.
        faults = " ".join(_in_words(each["loc"], each["msg"]) for each in error.errors()[:5])
        return JSONResponse({"detail": printable(faults)[:1000]}, 422)

    @api.exception_handler(Exception)
    async def fail(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": "This is a fault in cbir. The server's log says more."}, 500)

    return api


def _in_words(location: Sequence[str | int], message: str) -> str:
    """Pydantic names a value by its type, and the user knows it by its field."""
    field = next((part for part in reversed(location) if isinstance(part, str)), "request")
    _, should, rest = message.rstrip(".").partition(" should ")
    return (
        f"The value of “{field}”{should}{rest}." if should else f"“{field}”: {message.rstrip('.')}."
    )


class _Limits:
    """Refuse a body as soon as it is too long, and keep answers out of caches by default.

    FastAPI's own `max_body_size` answers in plain text, and does not name the limit.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        limit = BODY_LIMITS.get(scope["path"], MAX_JSON_BYTES)
        declared = int(Headers(scope=scope).get("content-length", 0))
        too_long = HTTPException(413, f"This request takes at most {limit / 1e6:g} MB. Send less.")
        received = 0

        async def receive_counted() -> Message:
            nonlocal received
            if declared > limit:
                raise too_long
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_long
            return message

        async def send_uncached(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("cache-control", "no-cache" if "etag" in headers else "no-store")
            await send(message)

        await self._app(scope, receive_counted, send_uncached)
