"""The commands that turn text into vectors or tokens, and the files of vectors that they write."""

from __future__ import annotations

import itertools
import json
import re
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import IO, Any, Callable, Iterable, Sequence

import click
import numpy as np

from skipthought.base.console import log, printable
from skipthought.base.errors import UserError
from skipthought.base.writing import atomic_file, atomic_folder, check_replaceable, write_text
from skipthought.cli import options
from skipthought.cli.options import main
from skipthought.cli.streams import Input, print_json, print_line
from skipthought.model.api import load

_DIGITS = "%.9g"  # enough to read back the same float32
_STARTS = {
    ".npy": re.compile(rb"\x93NUMPY.*'<f4', 'fortran_order': False, 'shape': \(\d+, \d+\)"),
    ".tsv": re.compile(rb"[-+.e\d]+(\t[-+.e\d]+)+$"),
    ".jsonl": re.compile(rb'(\{"id": ".*", "vector": )?\[[-+.e\d, ]+\]\}?$'),
}
_CONFIG = "projector_config.pbtxt"
_VECTORS = "vectors.tsv"
_LABELS = "labels.tsv"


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
    loaded = load(model, device=device)
    encode: Callable[..., Any] = partial(loaded.encode, **settings)
    given = Input(loaded.runtime, lines, text_fields, encoding, output=output)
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
@click.option("--ids", is_flag=True, help="Print the tokens' ids.")
@options.encoding
def tokenize(model: str, lines: str, ids: bool, encoding: str) -> None:
    """Print each line's tokens, for a SavedModel, or their ids, for ONNX."""
    loaded = load(model)
    shared = loaded.runtime.shared_ids
    tokenize = shared.ids if ids else shared.tokens
    for _, texts in Input(loaded.runtime, lines, (), encoding).chunks("Tokenising"):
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
    given = Input(loaded.runtime, corpus, **reading)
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


def save_vectors(
    path: Path, chunks: Iterable[tuple[Sequence[str] | None, np.ndarray]], dimension: int
) -> None:
    """`chunks` are vectors behind their ids, if they have any. Only JSONL has room for those."""
    suffix = path.suffix.lower()
    if suffix not in _STARTS:
        raise UserError(f"Cannot tell the format of {path}. End its name in .npy, .tsv or .jsonl.")
    _check_holds_vectors(path)
    with atomic_file(path) as stream:
        if suffix == ".npy":
            _write_npy(stream, (vectors for _, vectors in chunks), dimension)
        elif suffix == ".tsv":
            write_tsv(stream, (vectors for _, vectors in chunks))
        else:
            layout = f"[{', '.join([_DIGITS] * dimension)}]"
            for ids, vectors in chunks:
                lines = [layout % tuple(vector) for vector in vectors]
                if ids:
                    named = zip(map(json.dumps, ids), lines)
                    lines = [f'{{"id": {name}, "vector": {line}}}' for name, line in named]
                stream.write("".join(f"{line}\n" for line in lines).encode())
        _check_holds_vectors(path)  # a file may have appeared meanwhile


def _check_holds_vectors(path: Path) -> None:
    """Only a file that starts as `encode` would have written it may be replaced."""
    if path.is_file() and path.stat().st_size:
        with open(path, "rb") as stream:
            start = stream.readline(1 << 20)
        if not _STARTS[path.suffix.lower()].match(start):
            raise UserError(f"{path} exists, and does not hold vectors. Choose another output.")


def save_for_projector(path: Path, chunks: Iterable[tuple[list[str], np.ndarray]]) -> None:
    """`chunks` are lines with their vectors."""
    check_replaceable(path, {_CONFIG, _VECTORS, _LABELS}, "the projector's files")
    numbers = itertools.count(1)
    with atomic_folder(path) as folder:
        entry = f'tensor_name: "sentences" tensor_path: "{_VECTORS}" metadata_path: "{_LABELS}"'
        write_text(folder / _CONFIG, f"embeddings {{ {entry} }}\n")
        with open(folder / _VECTORS, "wb") as table, open(folder / _LABELS, "wb") as labels:
            for texts, vectors in chunks:
                write_tsv(table, [vectors])
                # The projector skips a blank label, and takes a tab for a second column.
                lines = (f"{next(numbers)}: {' '.join(text.split())}\n" for text in texts)
                labels.write("".join(lines).encode("utf-8"))


def write_tsv(stream: IO[bytes], chunks: Iterable[np.ndarray]) -> None:
    for chunk in chunks:
        np.savetxt(stream, chunk, _DIGITS, delimiter="\t")


def _write_npy(stream: IO[bytes], chunks: Iterable[np.ndarray], dimension: int) -> None:
    def write_header(rows: int) -> None:
        # Padded to 128 bytes whatever the count, so it can be written again at the end.
        header = {"descr": "<f4", "fortran_order": False, "shape": (rows, dimension)}
        np.lib.format.write_array_header_1_0(stream, header)

    write_header(0)
    rows = 0
    for chunk in chunks:
        stream.write(chunk.astype("<f4", copy=False).tobytes())
        rows += len(chunk)
    stream.seek(0)
    write_header(rows)
