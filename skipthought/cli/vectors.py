"""The commands that turn text into vectors, labels or tokens."""

from __future__ import annotations

import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

import click

from skipthought.cli import options
from skipthought.cli.options import main
from skipthought.cli.printing import print_json, print_line, with_progress
from skipthought.documents.document import Reading
from skipthought.documents.given import as_path
from skipthought.documents.reading import read
from skipthought.files.vector_files import save_for_projector, save_vectors, write_tsv
from skipthought.files.writing import is_inside
from skipthought.model import Model, load
from skipthought.storage.run import check_not_a_runs_own
from skipthought.system.console import log, printable
from skipthought.system.errors import UserError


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
    projector: bool,
    text_fields: tuple[str, ...],
    device: Any,
    encoding: str,
    **settings: Any,
) -> None:
    """Write a vector for each line, or for each row of a table."""
    if projector and not output:
        raise UserError("--projector needs a folder, as --output.")
    if output:
        if is_inside(Path("/dev/stdin" if lines == "-" else lines), Path(output)):
            raise UserError(f"{output} is the input, or holds it. Choose another --output.")
        check_not_a_runs_own(Path(output))
    loaded = load(model, device=device)
    encode: Callable[..., Any] = partial(loaded.encode, **settings)
    given = _Input(loaded, lines, text_fields, encoding)
    chunks = given.chunks("Encoding")
    if output is None:
        write_tsv(sys.stdout.buffer, (encode(texts) for _, texts in chunks))
    elif projector:
        save_for_projector(Path(output), ((texts, encode(texts)) for _, texts in chunks))
    else:
        named = ((None if given.has_lines else ids, encode(texts)) for ids, texts in chunks)
        save_vectors(Path(output), named, dimension=encode([]).shape[1])


@main.command
@options.model
@options.input_lines
@options.text_fields
@click.option("--top", default=1, help="Labels for each text.")
@options.as_json
@options.device
@options.encoding
def classify(model: str, top: int, as_json: bool, device: Any, **reading: Any) -> None:
    """Print a label and its probability for each line, or for each row of a table.

    A blank text gets a blank line. With --json, each answer has its row's id or number.
    """
    loaded = load(model, device=device)
    loaded.classify([], top=top)  # so that a mistake is met before any input
    for ids, texts in _Input(loaded, **reading).chunks("Classifying"):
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
    loaded = load(model)
    shared = loaded.runtime.shared_ids
    tokenize = shared.ids if ids else shared.tokens
    for _, texts in _Input(loaded, lines, (), encoding).chunks("Tokenising"):
        print_line("\n".join(" ".join(map(str, row)) for row in tokenize(texts)))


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
    device: Any,
    **reading: Any,
) -> None:
    """Find the lines or rows of CORPUS nearest to each query, by cosine."""
    queries += more_queries
    loaded = load(model, device=device)
    given = _Input(loaded, corpus, **reading)
    unit = "line" if given.has_lines else "row"
    texts = (text for _, chunk in given.chunks("Searching") for text in chunk)
    for query, found in zip(queries, loaded.neighbors(texts, queries, top=top)):
        if not found and loaded.runtime.knows(query):
            log.warning(f"nothing matches {query[:80]!r}: no line has a word that the model knows.")
        if as_json:
            print_json({"query": query, "neighbors": list(map(asdict, found))})
        else:
            print_line(printable(query))
            for each in found:
                print_line(f"  {each.cosine:6.3f}  {unit} {each.index + 1}: {printable(each.text)}")


class _Input:
    """INPUT as chunks of texts. A text file has one a line, and a table one a row."""

    def __init__(self, model: Model, lines: str, text_fields: Sequence[str], encoding: str) -> None:
        plain_format = "table" if text_fields else "documents"
        fields = text_fields or model.runtime.reading.text_field
        reading = Reading(fields, encoding=encoding, plain_format=plain_format)
        self._documents = read(as_path(lines), reading, "INPUT", is_logged=False)
        self.has_lines = set(map(self._documents.format_of, self._documents.files)) == {"documents"}

    def chunks(self, description: str) -> Iterator[tuple[list[str], list[str]]]:
        """The ids and the texts. Without an id, a file has its path and a row its number."""
        rows = (
            (each.id or str(number if each.line else each.file), each.text)
            for number, each in enumerate(self._documents, 1)
        )
        for chunk in with_progress(description, rows, lambda row: len(row[1])):
            yield [name for name, _ in chunk], [text for _, text in chunk]
