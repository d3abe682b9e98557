"""The commands that turn text into vectors, labels or tokens."""

from __future__ import annotations

import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Iterator, Sequence

import click

import skipthought
from skipthought.cli import options
from skipthought.cli.options import main
from skipthought.cli.printing import print_json, print_line, with_progress
from skipthought.files.formats import table_format
from skipthought.files.reading import read_lines
from skipthought.files.records import Fields, read_records, record_id, text_of
from skipthought.files.vector_files import save_for_projector, save_vectors, write_tsv
from skipthought.files.writing import is_inside
from skipthought.model import knows
from skipthought.storage.run import check_not_a_runs_own
from skipthought.system.console import log, printable
from skipthought.system.errors import UserError
from skipthought.system.schemas import as_list


@main.command
@options.model
@options.input_lines
@click.option(
    "--output", metavar="FILE", help="A .npy, .tsv or .jsonl file. Default: TSV on stdout."
)
@click.option("--thought-only", is_flag=True, help="The encoder's own output, not whitened.")
@click.option(
    "--approximate", is_flag=True, help="Faster, in eight bits. The vectors change a little."
)
@click.option(
    "--prompt-name", metavar="NAME", help="query or document, for a teacher with prompts."
)
@click.option(
    "--projector", is_flag=True, help="Make --output a folder for TensorBoard's projector."
)
@options.text_fields
@options.device
@options.encoding
def encode(
    model: str,
    lines: str,
    output: str | None,
    thought_only: bool,
    approximate: bool,
    prompt_name: str | None,
    projector: bool,
    text_fields: tuple[str, ...],
    device: Any,
    encoding: str,
) -> None:
    """Write a vector for each line, or for each row of a table."""
    if projector and not output:
        raise UserError("--projector needs a folder, as --output.")
    if output:
        if is_inside(Path("/dev/stdin" if lines == "-" else lines), Path(output)):
            raise UserError(f"{output} is the input, or holds it. Choose another --output.")
        check_not_a_runs_own(Path(output))
    loaded = skipthought.load(model, device=device)
    encode = partial(
        loaded.encode, thought_only=thought_only, approximate=approximate, prompt_name=prompt_name
    )
    chunks = _in_chunks("Encoding", _rows(lines, text_fields, encoding))
    if output is None:
        write_tsv(sys.stdout.buffer, (encode(texts) for _, texts in chunks))
    elif projector:
        save_for_projector(Path(output), ((texts, encode(texts)) for _, texts in chunks))
    else:
        has_rows = bool(text_fields or table_format(lines))
        named = ((ids if has_rows else None, encode(texts)) for ids, texts in chunks)
        save_vectors(Path(output), named, dimension=encode([]).shape[1])


@main.command
@options.model
@options.input_lines
@options.text_fields
@click.option("--top", default=1, help="Labels for each text.")
@options.as_json
@options.device
@options.encoding
def classify(
    model: str,
    lines: str,
    text_fields: tuple[str, ...],
    top: int,
    as_json: bool,
    device: Any,
    encoding: str,
) -> None:
    """Print a label and its probability for each line, or for each row of a table.

    A CSV or JSONL file is read by the fields that the model was trained on, unless --text-field
    names others. Standard input is read as a table only with --text-field.
    """
    loaded = skipthought.load(model, device=device)
    loaded.classify([], top=top)  # so that a mistake is met before any input
    if not text_fields and table_format(lines):
        settings = loaded.info()["provenance"].get("settings", {})
        text_fields = as_list(settings.get("data.text_field", "text"))
    for ids, texts in _in_chunks("Classifying", _rows(lines, text_fields, encoding)):
        for name, found in zip(ids, loaded.classify(texts, top=top)):
            if as_json:
                print_json({"id": name, "labels": list(map(asdict, found))})
            else:
                print_line("\t".join(f"{printable(p.label)}\t{p.probability:.3f}" for p in found))


@main.command
@options.model
@options.input_lines
@click.option("--ids", is_flag=True, help="Print the tokens' ids.")
@options.encoding
def tokenize(model: str, lines: str, ids: bool, encoding: str) -> None:
    """Print each line's tokens, for a SavedModel, or their ids, for ONNX."""
    loaded = skipthought.load(model)
    for texts in with_progress("Tokenising", read_lines(lines, encoding)):
        print_line("\n".join(" ".join(map(str, row)) for row in loaded.tokenize(texts, ids=ids)))


@main.command
@options.model
@click.argument("corpus")
@click.argument("more_queries", metavar="", nargs=-1)
@click.option("--query", "queries", metavar="TEXT...", multiple=True, required=True)
@click.option("--top", default=5, help="Lines for each query.")
@options.as_json
@options.text_fields
@options.device
@options.encoding
def neighbors(
    model: str,
    corpus: str,
    queries: tuple[str, ...],
    more_queries: tuple[str, ...],
    top: int,
    as_json: bool,
    text_fields: tuple[str, ...],
    device: Any,
    encoding: str,
) -> None:
    """Find the lines or rows of CORPUS nearest to each query, by cosine."""
    queries += more_queries
    unit = "row" if text_fields or table_format(corpus) else "line"
    lines = (
        line
        for _, chunk in _in_chunks("Searching", _rows(corpus, text_fields, encoding))
        for line in chunk
    )
    loaded = skipthought.load(model, device=device)
    for query, found in zip(queries, loaded.neighbors(lines, queries, top=top)):
        if not found and knows(loaded, query):
            log.warning(f"nothing matches {query[:80]!r}: no line has a word that the model knows.")
        if as_json:
            print_json({"query": query, "neighbors": list(map(asdict, found))})
        else:
            rows = [
                f"  {each.cosine:6.3f}  {unit} {each.index + 1}: {printable(each.text)}"
                for each in found
            ]
            print_line("\n".join([printable(query), *rows]))


def _rows(path: str, text_fields: Sequence[str], encoding: str) -> Iterator[tuple[str, str]]:
    """An id and a text for each row of a table, or else for each line."""
    if not text_fields and not table_format(path):
        return ((str(number), line) for number, line in enumerate(read_lines(path, encoding), 1))
    fields = Fields(text_fields or ["text"], "--text-field", encoding)
    return (
        (record_id(path, record) or str(number), text_of(path, record, fields))
        for number, record in enumerate(read_records(path, fields), 1)
    )


def _in_chunks(description: str, rows: Iterator[tuple[str, str]]) -> Iterator[Any]:
    return (
        tuple(zip(*chunk)) for chunk in with_progress(description, rows, lambda row: len(row[1]))
    )
