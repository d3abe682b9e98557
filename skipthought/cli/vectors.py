"""The commands that turn text into vectors, labels or tokens."""

from __future__ import annotations

import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Iterator, Sequence

import click

from skipthought.cli import options
from skipthought.cli.options import main
from skipthought.cli.printing import print_json, print_line, with_progress
from skipthought.documents.document import Reading
from skipthought.documents.given import as_path
from skipthought.documents.reading import read
from skipthought.files.vector_files import save_for_projector, save_vectors, write_tsv
from skipthought.files.writing import is_inside
from skipthought.model import Model
from skipthought.runtime import Runtime, load_runtime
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
    runtime = load_runtime(model, device)
    encode = partial(
        Model.running(runtime).encode,
        thought_only=thought_only,
        approximate=approximate,
        prompt_name=prompt_name,
    )
    given = _Input(runtime, lines, text_fields, encoding)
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

    A blank text gets a blank line. With --json, each answer has its row's id or number.
    """
    runtime = load_runtime(model, device)
    loaded = Model.running(runtime)
    loaded.classify([], top=top)  # so that a mistake is met before any input
    for ids, texts in _Input(runtime, lines, text_fields, encoding).chunks("Classifying"):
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
    runtime = load_runtime(model)
    tokenize = runtime.shared_ids.ids if ids else runtime.shared_ids.tokens
    for _, texts in _Input(runtime, lines, (), encoding).chunks("Tokenising"):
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
    text_fields: tuple[str, ...],
    device: Any,
    encoding: str,
) -> None:
    """Find the lines or rows of CORPUS nearest to each query, by cosine."""
    queries += more_queries
    runtime = load_runtime(model, device)
    given = _Input(runtime, corpus, text_fields, encoding)
    unit = "line" if given.has_lines else "row"
    texts = (text for _, chunk in given.chunks("Searching") for text in chunk)
    for query, found in zip(queries, Model.running(runtime).neighbors(texts, queries, top=top)):
        if not found and runtime.knows(query):
            log.warning(f"nothing matches {query[:80]!r}: no line has a word that the model knows.")
        if as_json:
            print_json({"query": query, "neighbors": list(map(asdict, found))})
        else:
            rows = [
                f"  {each.cosine:6.3f}  {unit} {each.index + 1}: {printable(each.text)}"
                for each in found
            ]
            print_line("\n".join([printable(query), *rows]))


class _Input:
    """INPUT as chunks of texts. A text file has one a line, and a table one a row."""

    def __init__(
        self, runtime: Runtime, path: str, text_fields: Sequence[str], encoding: str
    ) -> None:
        plain_format = "table" if text_fields else "documents"
        fields = text_fields or runtime.reading.text_field
        reading = Reading(fields, encoding=encoding, plain_format=plain_format)
        self._documents = read(as_path(path), reading, "INPUT", is_logged=False)
        self.has_lines = set(map(self._documents.format_of, self._documents.files)) == {"documents"}

    def chunks(self, description: str) -> Iterator[tuple[list[str], list[str]]]:
        """The ids and the texts. Without an id, a file has its path and a row its number."""
        rows = (
            (each.id or str(number if each.line else each.file), each.text)
            for number, each in enumerate(self._documents, 1)
        )
        for chunk in with_progress(description, rows, lambda row: len(row[1])):
            yield [name for name, _ in chunk], [text for _, text in chunk]
