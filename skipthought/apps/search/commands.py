"""The commands that make and search an index."""

from __future__ import annotations

from typing import Any, Iterator
from urllib.parse import quote

import click
import numpy as np

import skipthought
from skipthought.apps.search import changing, searching
from skipthought.apps.search.duplicates import DUPLICATE_THRESHOLD, duplicate_groups
from skipthought.apps.search.entries import PASSAGE_SIZE
from skipthought.apps.search.filters import conditions_in
from skipthought.apps.search.folder import IndexFolder, is_index
from skipthought.apps.search.query_words import heading_of
from skipthought.apps.search.ranking import MODES, Mode
from skipthought.apps.search.searching import Found
from skipthought.base.console import counted, listed, log, printable
from skipthought.base.errors import UserError
from skipthought.base.reading import in_chunks
from skipthought.cli import options
from skipthought.cli.options import main
from skipthought.cli.streams import print_json, print_line
from skipthought.documents.document import Document, NotATable, Reading
from skipthought.documents.given import as_path
from skipthought.documents.reading import read
from skipthought.model.runtime import load_runtime
from skipthought.model.storage.loading import is_model
from skipthought.results import Hit

_QUERIES_AT_ONCE = 256
_folder = click.argument("folder", metavar="INDEX")
_EXCERPT_CHARACTERS = 200


@main.command
@click.argument("arguments", metavar="[MODEL] [DOCUMENTS]...", nargs=-1)
@click.option("--output", metavar="INDEX", required=True, help="The index's folder.")
@options.text_fields
@click.option("--id-field", metavar="NAME", help="Default: _id or id, or else the line number.")
@click.option("--title-field", metavar="NAME", help="The field of a row's title. Default: title.")
@click.option(
    "--field",
    "fields",
    metavar="NAME",
    multiple=True,
    help="Also keep this field, to show and to filter by. May be repeated. The title and url are "
    "always kept, and so are a message's from, to and date.",
)
@click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    help="Leave out the files or folders that match, such as 'drafts' or '*.log'. May be repeated. "
    "The index remembers them, until --exclude '' clears them.",
)
@click.option("--passage-size", metavar="CHARACTERS", type=int, help=f"Default: {PASSAGE_SIZE}.")
@options.document_format
@click.option("--encoding", help="The documents' text encoding. Default: utf-8.")
@click.option(
    "--sync", is_flag=True, help="Make the index hold just these documents: it removes all others."
)
@click.option("--add", is_flag=True, help="Add to an existing index, and replace by id.")
@click.option("--remove", "removed", metavar="ID...", multiple=True, help="Remove these documents.")
def index(
    arguments: tuple[str, ...],
    output: str,
    text_fields: tuple[str, ...],
    sync: bool,
    add: bool,
    removed: tuple[str, ...],
    **reading: Any,
) -> None:
    """Make a searchable folder of documents, or change one.

    DOCUMENTS are files, folders or globs: text, Markdown, HTML, PDF, Word, e-mail, CSV, Excel or
    JSONL.

    A new index needs MODEL and DOCUMENTS. It keeps a copy of the model and remembers its fields, so
    leave those out with --sync, --add and --remove.
    """
    reading["text_field"] = text_fields
    reading = {name: value for name, value in reading.items() if value not in (None, ())}
    if sync and (add or removed):
        raise UserError("--sync adds and removes by itself. Leave out --add and --remove.")
    is_new = not is_index(output) if sync else not (add or removed)
    if is_new:
        if len(arguments) < 2:
            raise UserError(f"To make the index {output}, give a MODEL and then the DOCUMENTS.")
        skipthought.index(arguments[0], list(map(as_path, arguments[1:])), output, **reading)
    folder = IndexFolder(output)
    if not is_new:
        rest = _without_model(arguments, folder)
        if (add or sync) and not rest:
            raise UserError("Give the DOCUMENTS to index.")
        if sync:
            changing.sync_index(folder, list(map(as_path, rest)), reading)
        elif add:
            changing.change_index(folder, list(map(as_path, rest)), removed, reading)
        elif reading:
            raise UserError("--remove takes only ids. The other options go with --add or --sync.")
        else:
            changing.change_index(folder, {}, removed + rest, {})
    log.info(f"{output} holds {counted(folder.document_count(), 'document')}")


@main.command
@_folder
@click.argument("more_queries", metavar="", nargs=-1)
@click.option("--query", "queries", metavar="TEXT...", multiple=True, help="One or more queries.")
@click.option("--queries", "file", metavar="FILE", help="A query a line, or a table of them.")
@click.option("--top", default=10, help="The most documents for each query.")
@click.option("--offset", default=0, help="Pass over that many of the best, to see the next ones.")
@click.option(
    "--where",
    metavar="CONDITION",
    multiple=True,
    help="Only documents that meet it, as in team=billing, 'year>=2020' or 'id=guides/*'. May be "
    "repeated: of several values for one field, any will do. With no query, it lists them.",
)
@click.option(
    "--mode",
    type=click.Choice(MODES),
    default="hybrid",
    help="By meaning (vectors), by shared words (bm25), or by both.",
)
@options.as_json
@click.option("--trec", is_flag=True, help="Print a run file for trec_eval.")
@options.encoding
def search(
    folder: str,
    more_queries: tuple[str, ...],
    queries: tuple[str, ...],
    file: str | None,
    top: int,
    offset: int,
    where: tuple[str, ...],
    mode: Mode,
    as_json: bool,
    trec: bool,
    encoding: str,
) -> None:
    """Find the best documents for each query, each with its best passage.

    A hit has a score, which ranks it, and a match, which can be compared between queries.
    """
    queries += more_queries
    if where and not queries and not file:
        queries = ("",)
    if bool(queries) == bool(file) or (as_json and trec):
        raise UserError(
            "Give either --query or --queries, or --where alone, and at most one of --json and "
            "--trec."
        )
    numbered = ((str(number), query) for number, query in enumerate(queries, 1))
    named = _read_queries(file, encoding) if file else numbered
    opened = IndexFolder(folder)
    conditions = conditions_in(where)
    for chunk in in_chunks(named, _QUERIES_AT_ONCE):
        texts = [query for _, query in chunk]
        results = searching.search_state(opened.state(), texts, top, offset, mode, conditions)
        for (name, query), found in zip(chunk, results):
            searching.log_if_nothing(query, found, conditions)
            if as_json:
                print_json({"id": name, **searching.as_answer(query, found)})
            else:
                lines = trec_lines(name, found.hits) if trec else hit_lines(query, found)
                for line in lines:
                    print_line(line)


@main.command
@_folder
@click.option("--threshold", default=DUPLICATE_THRESHOLD, help="The least cosine of a duplicate.")
@options.as_json
def duplicates(folder: str, threshold: float, as_json: bool) -> None:
    """Print groups of near-identical documents.

    A group is a line of ids. Under it, each document has its cosine with the first, and its text.
    """
    groups = duplicate_groups(IndexFolder(folder).state().snapshot, threshold)
    for group in groups:
        ids = [entry.id for entry, _ in group]
        if as_json:
            shown = [{"id": each.id, "cosine": cosine, "text": each.text} for each, cosine in group]
            print_json({"ids": ids, "documents": shown})
        else:
            print_line("\t".join(map(printable, ids)))
            for entry, cosine in group:
                print_line(f"  {cosine:.3f}  {printable(entry.id)}: {printable(entry.text, 200)}")
    log.info(f"Found {counted(len(groups), 'group')}")


def _without_model(arguments: tuple[str, ...], folder: IndexFolder) -> tuple[str, ...]:
    """A MODEL among the arguments of a change must be the index's own."""
    if not arguments or not is_model(arguments[0]):
        return arguments
    if load_runtime(arguments[0]).fingerprint() != folder.runtime().fingerprint():
        raise UserError(
            f"{arguments[0]} is not the model that this index was made with. Leave MODEL out, or "
            "make a new index."
        )
    return arguments[1:]


def _read_queries(file: str, encoding: str) -> Iterator[tuple[str, str]]:
    """Each query's id, or else its line number, and its text."""
    reading = Reading(encoding=encoding, plain_format="documents", text_option=None)
    seen = set()
    for query in _query_rows(file, reading):
        name = query.id or str(query.line or query.file)
        if name in seen:
            log.warning(f"{query.place}: another query has the id {name[:60]!r} too.")
        seen.add(name)
        if query.id or not query.is_blank:
            yield name, query.text
    if not seen:
        log.warning(f"{file} holds no queries.")


def _query_rows(file: str, reading: Reading) -> Iterator[Document]:
    """A table's column is `text` or, as a search task has it, `query`."""
    try:
        yield from read(as_path(file), reading, "--queries", is_logged=False)
    except NotATable:
        reading = reading._replace(text_field=["query"])
        yield from read(as_path(file), reading, "--queries", is_logged=False)


def hit_lines(query: str, found: Found) -> Iterator[str]:
    yield printable(query) if query else counted(found.total, "document")
    if found.hits and found.words.missing:
        yield f"  No document holds: {listed(found.words.missing, 20)}"
    for hit in found.hits:
        is_top = hit.section and hit.section == hit.title
        name = f"{hit.id}#{hit.anchor}" if hit.anchor and not is_top else hit.id
        heading = heading_of(hit)
        label = printable(f"{name}: {heading}" if heading else name)
        yield label if hit.match is None else f"{hit.score:7.2f}  {label}  ({hit.match:.0%} match)"
        yield " " * 9 + printable("".join(found.words.excerpt(hit, _EXCERPT_CHARACTERS)))


def trec_lines(query_id: str, hits: list[Hit]) -> Iterator[str]:
    """trec_eval sorts by score alone, in single precision. So each is made less than the last."""
    score = np.float32(np.inf)
    for place, hit in enumerate(hits, 1):
        score = min(np.float32(hit.score), np.nextafter(score, np.float32(-np.inf)))
        yield f"{_escaped(query_id)} Q0 {_escaped(hit.id)} {place} {score!s} skipthought"


def _escaped(name: str) -> str:
    return "".join(
        each if each.isprintable() and each not in " %" else quote(each) for each in name
    )
