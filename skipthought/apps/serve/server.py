"""An HTTP server for any routes and any page, with its safeguards."""

import asyncio
import ipaddress
import secrets
import socket
import sys
from pathlib import Path
from typing import Any, Callable, Mapping, NamedTuple, Optional, Sequence, Type
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from skipthought.apps.search.store import UnusableIndex
from skipthought.base.cluster import claim_port
from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.base.pages import SCRIPT, STYLE_SHEET
from skipthought.config.parsing import explain

MAX_REQUEST_BYTES = 2_000_000
_BODY_SECONDS = 60
_LOCAL_NAMES = ("localhost", "::1")
# The page may run only its own script, talk only to this server, and be in no other page's frame.
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "frame-ancestors 'none'"
)
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_SECONDS_TO_FINISH = 5  # for the requests that are open when it is told to stop
_SWITCH_INTERVAL_SECONDS = 0.0005


class Route(NamedTuple):
    path: str
    answer: Callable[..., Any]  # from the body or the path's parameters, to JSON or a Response
    body: Optional[Type[BaseModel]] = None  # with one it is a POST, and without one a GET
    writes: bool = False  # whether it changes anything


def make_app(
    routes: Sequence[Route],
    files: Mapping[str, Path],
    api_key: Optional[str],
    only_local_names: bool,
) -> FastAPI:
    """`files` has a page's files by their paths. They need no key, so they must hold no data."""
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

    def handler(route: Route) -> Callable[[Request], Any]:
        async def handle(request: Request) -> Response:
            check_access(request)
            if route.writes:
                _check_is_own_page(request)
            asked = (
                [await _read_body(request, route.body)]
                if route.body
                else request.path_params.values()
            )
            # On a thread, so that a slow answer holds up no other.
            return await run_in_threadpool(lambda: _as_response(route.answer(*asked)))

        return handle

    for route in routes:
        app.add_api_route(route.path, handler(route), methods=["POST" if route.body else "GET"])
    for path, file in files.items():
        app.add_api_route(path, _file_handler(file.read_bytes(), _MEDIA_TYPES[file.suffix]))
    return app


def _check_is_own_page(request: Request) -> None:
    """A browser says which site a request comes from. Another site can post only a form or text."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        is_own = headers["sec-fetch-site"] == "same-origin"
    else:  # it is sent only over HTTPS and to local addresses
        is_own = "origin" not in headers or urlsplit(headers["origin"]).netloc == headers.get(
            "host"
        )
    if not is_own:
        raise HTTPException(403, "A page of another site may change nothing here.")
    if headers.get("content-type", "").partition(";")[0] != "application/json":
        raise HTTPException(415, "Send the header Content-Type: application/json.")


def _as_response(answer: Any) -> Response:
    return answer if isinstance(answer, Response) else JSONResponse(answer)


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


def page_files(name: str) -> Mapping[str, Path]:
    """The files of the page with that name, and those that all pages share, by their addresses."""
    folder = Path(__file__).parent
    return {
        "/": folder / f"{name}.html",
        f"/{name}.js": folder / f"{name}.js",
        f"/{name}.css": folder / f"{name}.css",
        "/pages.js": SCRIPT,
        "/pages.css": STYLE_SHEET,
    }


def run_server(
    routes: Sequence[Route],
    files: Mapping[str, Path],
    host: str,
    port: int,
    api_key: Optional[str] = None,
) -> None:
    is_ipv6 = ":" in host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    listener = socket.socket(family, proto=socket.IPPROTO_TCP)
    claim_port(listener)
    try:
        listener.bind((host, port))
        listener.listen()
    except OSError as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    address, port = listener.getsockname()[:2]
    is_local = ipaddress.ip_address(address).is_loopback
    if not is_local and not api_key:
        log.warning("anyone who can reach this address can use it. Set --api-key to prevent that.")
    app = make_app(routes, files, api_key, only_local_names=is_local and not api_key)
    url_host = f"[{host}]" if is_ipv6 else host
    log.info(f"Serving on http://{url_host}:{port}")
    # A search hands Python's lock back many times, and beside a slow one would wait at each.
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SECONDS_TO_FINISH)
    uvicorn.Server(config).run([listener])
