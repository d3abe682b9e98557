"""Word vector files: word2vec text and binary, GloVe, fastText .vec, and gensim's own."""

from __future__ import annotations

import codecs
import logging
import sys
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skipthought.files.reading import COMPRESSION_SUFFIXES, open_bytes, read_lines
from skipthought.system.errors import UserError

GENSIM_PREFIX = "gensim:"
_PICKLE_MARK = b"\x80"
_FASTTEXT_MARK = (793712314).to_bytes(4, "little")
_HEAD_BYTES = 1 << 17


class WordVectors(NamedTuple):
    rows: dict[str, int]  # in the file's order
    matrix: np.ndarray  # [words, size]

    def matching(self, lowercase: bool) -> dict[str, int]:
        """Each word's row. With `lowercase`, a word that is only there cased takes its first."""
        if not lowercase:
            return self.rows
        rows = dict(self.rows)
        for word, row in self.rows.items():
            rows.setdefault(word.lower(), row)
        return {word: row for word, row in rows.items() if word == word.lower()}


def require_gensim(purpose: str) -> None:
    if not find_spec("gensim"):
        raise UserError(f"{purpose} needs gensim, which installs on Python 3.13 and earlier.")


def locate_vectors(source: str, key: str) -> Path:
    """The file that a path or `gensim:NAME` stands for, downloaded if need be."""
    require_gensim(key)
    if not source.startswith(GENSIM_PREFIX):
        if not Path(source).is_file():
            raise UserError(f"{key}: there is no file {source}. Name a file of word vectors.")
        return Path(source)
    from gensim import downloader

    logging.getLogger("gensim.downloader").setLevel(logging.CRITICAL)  # it logs tracebacks
    try:
        with redirect_stdout(sys.stderr):
            return Path(downloader.load(source[len(GENSIM_PREFIX) :], return_path=True))
    except Exception as error:  # gensim raises a bare Exception for a bad checksum
        raise UserError(
            f"{key}: cannot download {source} ({error}). Check the network, and the names that "
            "`python -m gensim.downloader --info name` lists."
        ) from None


def read_vectors(path: Path) -> WordVectors:
    from gensim.models import KeyedVectors

    logging.getLogger("gensim").addHandler(logging.NullHandler())
    with open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES)
    if not head.strip():
        raise UserError(f"{path} is empty. Name a file of word vectors.")
    if head.startswith(_FASTTEXT_MARK):
        raise UserError(f"{path} is a whole fastText model. Use the .vec file that goes with it.")
    options = None if head.startswith(_PICKLE_MARK) else _word2vec_options(path, head)
    try:
        if options is None:
            loaded = KeyedVectors.load(str(path))
            loaded = getattr(loaded, "wv", loaded)
        else:
            loaded = KeyedVectors.load_word2vec_format(str(path), **options)
        vectors = WordVectors(loaded.key_to_index, loaded.vectors)
    except Exception as error:  # unpickling a damaged file can raise anything
        raise UserError(f"{path} is cut off, or is not a file of word vectors ({error}).") from None
    if not vectors.rows or not np.isfinite([vectors.matrix.min(), vectors.matrix.max()]).all():
        raise UserError(f"{path} holds no vectors, or numbers that are not finite.")
    return vectors


def _word2vec_options(path: Path, head: bytes) -> dict[str, object]:
    """Tell the formats apart, and check the file first: gensim allocates what a header says."""
    first, second, *_ = [*head.replace(codecs.BOM_UTF8, b"", 1).split(b"\n", 2), b""]
    if b"\r" in first.rstrip() and not second:
        raise UserError(f"{path} ends its lines with CR alone. Save it with LF or CRLF.")
    fields = first.split()
    has_header = len(fields) == 2 and all(map(bytes.isdigit, fields))
    if not has_header:
        rows = _count_text_rows(path, size=None)
        return {"no_header": True, "limit": rows, "encoding": "utf-8-sig"}
    promised, size = map(int, fields)
    numbers = second.partition(b" ")[2].strip()
    is_text = len(numbers.split()) > 1 and not numbers.translate(None, b"0123456789+-.eE naif")
    room = _count_text_rows(path, size) if is_text else _unpacked_size(path) // (4 * size + 2)
    if promised > room:
        raise UserError(
            f"{path} is cut off: its header promises {promised:,} vectors of {size:,} numbers, "
            f"and it has room for {room:,}."
        )
    # The original word2vec tool cuts long words in the middle of a character.
    return {"encoding": "utf-8-sig"} if is_text else {"binary": True, "unicode_errors": "replace"}


def _count_text_rows(path: Path, size: int | None) -> int:
    """`size` is the header's, or None where there is no header."""
    lines = enumerate(read_lines(path, option=None), 1)
    if size is not None:
        next(lines)
    rows = blank = 0
    for number, line in lines:
        if not line.strip():
            blank = blank or number
            continue
        found = line.rstrip().count(" ")
        size = size or found
        if blank or found != size or not found:
            raise UserError(
                f"{path}, line {blank or number}: expected a word and {size or 'its'} numbers, "
                "with one space before each. Is the file cut off, or not word vectors?"
            )
        rows += 1
    return rows


def _unpacked_size(path: Path) -> int:
    if path.suffix not in COMPRESSION_SUFFIXES:
        return path.stat().st_size
    with open_bytes(path) as stream:
        return sum(map(len, iter(partial(stream.read, 1 << 20), b"")))
