"""The command that serves a model or an index."""

from __future__ import annotations

import click

import skipthought
from skipthought.apps.search.folder import IndexFolder, is_index
from skipthought.base.errors import UserError, require_extra
from skipthought.cli.options import main


@main.command
@click.argument("source", metavar="MODEL|INDEX")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535))
@click.option(
    "--api-key", envvar="SKIPTHOUGHT_API_KEY", show_envvar=True, help="Require this bearer token."
)
@click.option(
    "--site-url",
    metavar="URL",
    help="Where the indexed files are published, for the page to link to.",
)
def serve(source: str, host: str, port: int, api_key: str | None, site_url: str | None) -> None:
    """Serve vectors by OpenAI's protocol, labels and, for an index, search and a search page."""
    opened = IndexFolder(source) if is_index(source) else skipthought.load(source)
    if site_url and not (is_index(source) and site_url.startswith(("http://", "https://"))):
        raise UserError("--site-url needs an INDEX, and an address that starts with http or https.")
    require_extra("serve", "serve")
    from skipthought.apps.serve.routes import SEARCH_PAGE, routes_for
    from skipthought.apps.serve.server import run_server

    files = SEARCH_PAGE if isinstance(opened, IndexFolder) else {}
    run_server(routes_for(opened, site_url), files, host, port, api_key)
