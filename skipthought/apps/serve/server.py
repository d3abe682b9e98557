"""Starts the server."""

from __future__ import annotations

import ipaddress
import socket
import sys

from skipthought.apps.search.folder import IndexFolder
from skipthought.base.cluster import claim_port
from skipthought.base.console import log
from skipthought.base.errors import UserError, require_extra
from skipthought.model.api import Model

_SECONDS_TO_FINISH = 5  # for the requests that are open when it is told to stop
_SWITCH_INTERVAL_SECONDS = 0.0005


def run_server(
    source: Model | IndexFolder, host: str, port: int, api_key: str | None, site_url: str | None
) -> None:
    require_extra("serve", "serve")
    import uvicorn

    from skipthought.apps.serve.app import make_app

    if isinstance(source, IndexFolder):
        source.state()  # so that damage is met now, and the first search is quick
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
    app = make_app(source, api_key, site_url, only_local_names=is_local and not api_key)
    url_host = f"[{host}]" if is_ipv6 else host
    log.info(f"Serving on http://{url_host}:{port}")
    # A search hands Python's lock back many times, and beside a slow one would wait at each.
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SECONDS_TO_FINISH)
    uvicorn.Server(config).run([listener])
