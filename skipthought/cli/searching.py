"""The commands that make, search and serve an index."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, Iterator
from urllib.parse import quote

import click

import skipthought
from skipthought.cli import options
from skipthought.cli.options import main
from skipthought.cli.printing import print_json, print_line
from skipthought.corpus.documents import FORMATS
from skipthought.files.reading import in_chunks, read_lines
from skipthought.files.records import Fields, format_by_suffix, read_records, record_id, text_of
from skipthought.indexing import DUPLICATE_THRESHOLD, change_index, is_index
from skipthought.model import is_same_model
from skipthought.retrieval.scoring import MODES
from skipthought.retrieval.sources import identified
from skipthought.storage.locating import is_model
from skipthought.system.console import counted, log, printable
from skipthought.system.errors import UserError

_QUERIES_AT_ONCE = 256
_folder = click.argument("folder", metavar="INDEX")


@main.command
@click.argument("arguments", metavar="MODEL DOCUMENTS...", nargs=-1)
@click.option("--output", metavar="INDEX", required=True, help="The index's folder.")
@options.text_fields
@click.option("--id-field", metavar="NAME", help="Default: _id or id, or else the line number.")
@click.option("--format", type=click.Choice(FORMATS), help="Default: by each file's suffix.")
@click.option("--add", is_flag=True, help="Add to an existing index, and replace by id.")
@click.option("--remove", "removed", metavar="ID...", multiple=True, help="Remove these documents.")
@options.encoding
def index(
    arguments: tuple[str, ...],
    output: str,
    text_fields: tuple[str, ...],
    add: bool,
    removed: tuple[str, ...],
    **reading: Any,
) -> None:
    """Make a searchable folder of documents, or change one.

    An index has its own copy of the model, so with --add or --remove, MODEL may be left out.
    """
    reading["text_field"] = text_fields or "text"
    if not add and not removed:
        if len(arguments) < 2:
            raise UserError("Give a MODEL, and then the DOCUMENTS to index.")
        made = skipthought.index(arguments[0], arguments[1:], output, **reading)
    else:
        made = skipthought.load_index(output)
        rest = _without_model(arguments, made)
        if add and not rest:
            raise UserError("Give the DOCUMENTS to add.")
        added = identified(rest, **reading) if add else iter(())
        change_index(made, added, removed if add else removed + rest)
    log.info(f"{output} holds {counted(len(made), 'document')}")


@main.command
@_folder
@click.argument("more_queries", metavar="", nargs=-1)
@click.option("--query", "queries", metavar="TEXT...", multiple=True)
@click.option("--queries", "file", metavar="FILE", help="A query a line, or a table with text.")
@click.option("--top", default=10, help="Documents for each query.")
@click.option("--mode", type=click.Choice(MODES), default="hybrid")
@options.as_json
@click.option("--trec", is_flag=True, help="Print a run file for trec_eval.")
@options.encoding
def search(
    folder: str,
    more_queries: tuple[str, ...],
    queries: tuple[str, ...],
    file: str | None,
    as_json: bool,
    trec: bool,
    encoding: str,
    **settings: Any,
) -> None:
    """Find the best documents for each query, each with its best passage."""
    queries += more_queries
    if bool(queries) == bool(file) or (as_json and trec):
        raise UserError("Give either --query or --queries, and at most one of --json and --trec.")
    named = _queries_in(file, encoding) if file else ((str(n), q) for n, q in enumerate(queries, 1))
    opened = skipthought.load_index(folder)
    for chunk in in_chunks(named, _QUERIES_AT_ONCE):
        for (name, query), hits in zip(chunk, opened.search([q for _, q in chunk], **settings)):
            if as_json:
                print_json({"query": query, "hits": list(map(asdict, hits))})
            elif trec:
                for rank, hit in enumerate(hits, 1):
                    ids = _without_spaces(name), _without_spaces(hit.id)
                    print_line(f"{ids[0]} Q0 {ids[1]} {rank} {hit.score} skipthought")
            else:
                rows = (
                    f"{h.score:7.2f}  {printable(h.id)}: {printable(h.text, 200)}" for h in hits
                )
                print_line("\n".join([printable(query), *rows]))


@main.command
@_folder
@click.option("--threshold", default=DUPLICATE_THRESHOLD, help="The least cosine of a duplicate.")
@options.as_json
def duplicates(folder: str, threshold: float, as_json: bool) -> None:
    """Print groups of near-identical documents, a group a line."""
    groups = skipthought.load_index(folder).duplicates(threshold)
    for group in groups:
        if as_json:
            print_json({"ids": group})
        else:
            print_line("\t".join(map(printable, group)))
    log.info(f"Found {counted(len(groups), 'group')}")


@main.command
@click.argument("source", metavar="MODEL|INDEX")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535))
@click.option(
    "--api-key", envvar="SKIPTHOUGHT_API_KEY", show_envvar=True, help="Require this bearer token."
)
def serve(source: str, host: str, port: int, api_key: str | None) -> None:
    """Serve vectors by OpenAI's protocol, labels and, for an index, search and a search page."""
    from skipthought.serving.server import run_server

    opened = skipthought.load_index(source) if is_index(source) else skipthought.load(source)
    run_server(opened, host, port, api_key)


def _without_model(arguments: tuple[str, ...], index: skipthought.Index) -> tuple[str, ...]:
    """A MODEL among the arguments of a change must be the index's own."""
    if not arguments or not is_model(arguments[0]):
        return arguments
    if not is_same_model(skipthought.load(arguments[0]), index.model):
        raise UserError(
            f"{arguments[0]} is not the model that this index was made with. Leave MODEL out, or "
            "make a new index."
        )
    return arguments[1:]


def _queries_in(file: str, encoding: str) -> Iterator[tuple[str, str]]:
    """Each query's id, or else its line number, and its text."""
    if not format_by_suffix(file):
        lines = enumerate(read_lines(file, encoding), 1)
        return ((str(number), line) for number, line in lines if line.strip())
    fields = Fields(["text"], None, encoding)
    return (
        (record_id(file, record) or str(record[0]), text_of(file, record, fields))
        for record in read_records(file, fields)
    )


def _without_spaces(name: str) -> str:
    return "".join(quote(each) if each.isspace() else each for each in name)
