"""Starts the server."""

from __future__ import annotations

import ipaddress
import socket

from skipthought.indexing import Index
from skipthought.model import Model
from skipthought.system.console import log
from skipthought.system.errors import UserError, require_extra


def run_server(source: Model | Index, host: str, port: int, api_key: str | None) -> None:
    require_extra("serve", "serve")
    import uvicorn

    from skipthought.serving.app import make_app

    listener = socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP
    )
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
        listener.listen()
    except OSError as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    address, port = listener.getsockname()[:2]
    is_local = ipaddress.ip_address(address).is_loopback
    if not is_local and not api_key:
        log.warning("anyone who can reach this address can use it. Set --api-key to prevent that.")
    app = make_app(source, api_key, only_local_names=is_local and not api_key)
    log.info(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}")
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
