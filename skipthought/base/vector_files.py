"""Sentence vectors as .npy, .tsv, .jsonl or for TensorBoard's projector, written as they come."""

from __future__ import annotations

import itertools
import json
from pathlib import Path
from typing import IO, Iterable, Sequence

import numpy as np

from skipthought.base.errors import UserError
from skipthought.base.writing import atomic_file, atomic_folder, check_replaceable, write_text

_DIGITS = "%.9g"  # enough to read back the same float32
_CONFIG = "projector_config.pbtxt"
_VECTORS = "vectors.tsv"
_LABELS = "labels.tsv"


def save_vectors(
    path: Path, chunks: Iterable[tuple[Sequence[str] | None, np.ndarray]], dimension: int
) -> None:
    """`chunks` are vectors behind their ids, if they have any. Only JSONL has room for those."""
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".tsv", ".jsonl"):
        raise UserError(f"Cannot tell the format of {path}. End its name in .npy, .tsv or .jsonl.")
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
