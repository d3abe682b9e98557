"""The commands that serve a model, an index, or a page for labelling."""

from __future__ import annotations

from pathlib import Path

import click

import skipthought
from skipthought.apps.search.folder import IndexFolder, is_index
from skipthought.base.errors import UserError, require_extra
from skipthought.cli.options import main
from skipthought.config.parsing import parse_assignments

_host = click.option("--host", default="127.0.0.1", help="The address to listen on.")
_port = click.option("--port", default=8000, type=click.IntRange(0, 65535))
_api_key = click.option(
    "--api-key", envvar="SKIPTHOUGHT_API_KEY", show_envvar=True, help="Require this bearer token."
)


@main.command
@click.argument("source", metavar="MODEL|INDEX")
@_host
@_port
@_api_key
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
    from skipthought.apps.serve.routes import routes_for
    from skipthought.apps.serve.server import page_files, run_server

    files = page_files("page") if isinstance(opened, IndexFolder) else {}
    run_server(routes_for(opened, site_url), files, host, port, api_key)


@main.command
@click.argument("run")
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option(
    "--set",
    "assignments",
    metavar="KEY=VALUE",
    multiple=True,
    help="A setting of the run, such as data.text_field=body. May be repeated.",
)
@_host
@_port
@_api_key
def label(
    run: str,
    inputs: tuple[str, ...],
    assignments: tuple[str, ...],
    host: str,
    port: int,
    api_key: str | None,
) -> None:
    """Serve a page for labelling texts, while a classifier learns from them.

    RUN may be new, a classifier's run, or a folder of topics. Each INPUT is added to it.
    """
    require_extra("label", "serve")
    from skipthought.apps.classify.loop import add
    from skipthought.apps.serve.labelling import Labelling
    from skipthought.apps.serve.server import page_files, run_server

    folder = add(Path(run), inputs, parse_assignments(assignments))
    run_server(Labelling(folder, run).routes(), page_files("label"), host, port, api_key)
