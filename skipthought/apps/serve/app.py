"""The server's routes, and what guards them."""

import asyncio
import secrets
from pathlib import Path
from typing import Any, Callable, Optional, Type

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from skipthought.apps.search.folder import IndexFolder
from skipthought.apps.search.store import UnusableIndex
from skipthought.apps.serve import answers
from skipthought.base.errors import UserError
from skipthought.config.parsing import explain

MAX_REQUEST_BYTES = 2_000_000
_BODY_SECONDS = 60
_LOCAL_NAMES = ("localhost", "::1")
# The page may run only its own script, and talk only to this server.
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:"
)
_PAGE_FILES = {
    "/": ("page.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}


def make_app(
    source: answers.Served,
    api_key: Optional[str],
    site_url: Optional[str],
    only_local_names: bool,
) -> FastAPI:
    app = FastAPI(openapi_url=None)  # its documentation pages would load outside assets

    @app.exception_handler(HTTPException)
    @app.exception_handler(UserError)
    async def refuse(_: Request, error: Exception) -> Response:
        details = {
            "message": getattr(error, "detail", str(error)),
            "type": "invalid_request_error",
            "param": None,
            "code": None,
        }
        status = 503 if isinstance(error, UnusableIndex) else getattr(error, "status_code", 400)
        return JSONResponse({"error": details}, status)

    def check_access(request: Request) -> None:
        # A web page elsewhere can point its own name at this machine, and then read the answers.
        name = request.url.hostname or ""
        if only_local_names and name not in _LOCAL_NAMES and not name.replace(".", "").isdigit():
            raise HTTPException(
                403,
                "Without an API key, this server answers only to local names. A proxy "
                "should send the header Host: localhost.",
            )
        given = request.headers.get("authorization", "").partition(" ")[2]
        if api_key and not secrets.compare_digest(given.encode("latin-1"), api_key.encode()):
            raise HTTPException(401, "The API key is missing or wrong. Send it as a bearer token.")

    def route(
        path: str, answer: Callable[..., Any], kind: Optional[Type[BaseModel]] = None
    ) -> None:
        """A POST has a body of that kind. The answer is made on a thread, beside any others."""

        async def handle(request: Request) -> Response:
            check_access(request)
            asked = [await _read_body(request, kind)] if kind else request.path_params.values()
            return await run_in_threadpool(lambda: JSONResponse(answer(source, *asked)))

        app.add_api_route(path, handle, methods=["POST" if kind else "GET"])

    route("/v1/embeddings", answers.embeddings, answers.EmbeddingsRequest)
    route("/v1/models", answers.models)
    route("/v1/models/{name:path}", answers.one_model)
    route("/classify", answers.classify, answers.ClassifyRequest)
    if isinstance(source, IndexFolder):
        route("/search", answers.search, answers.SearchRequest)
        route("/document", answers.document, answers.DocumentRequest)
        route("/about", lambda index: {**answers.about(index), "site_url": site_url})
        for path, (name, kind) in _PAGE_FILES.items():
            content = Path(__file__).with_name(name).read_bytes()
            app.add_api_route(path, _file_handler(content, kind))
    return app


def _file_handler(content: bytes, kind: str) -> Callable[[], Any]:
    async def send() -> Response:
        headers = {"Content-Security-Policy": _PAGE_POLICY, "Cache-Control": "no-cache"}
        return Response(content, headers=headers, media_type=kind)

    return send


async def _read_body(request: Request, kind: Type[BaseModel]) -> BaseModel:
    body = bytearray()

    async def receive() -> None:
        async for chunk in request.stream():
            body.extend(chunk)
            if len(body) > MAX_REQUEST_BYTES:
                raise HTTPException(413, f"A request may have up to {MAX_REQUEST_BYTES:,} bytes.")

    try:
        await asyncio.wait_for(receive(), _BODY_SECONDS)
        return kind.model_validate_json(body)
    # The server cancels this when it stops.
    except (asyncio.CancelledError, asyncio.TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The request's body did not arrive.") from None
    except ValidationError as error:
        raise UserError(explain(error, depth=1)) from None
