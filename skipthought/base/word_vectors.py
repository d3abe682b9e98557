"""Word vector files: word2vec text and binary, GloVe, fastText .vec, and gensim's own."""

from __future__ import annotations

import codecs
import itertools
import logging
import re
import sys
from array import array
from collections import Counter
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skipthought.base.console import counted, log
from skipthought.base.errors import UserError
from skipthought.base.reading import COMPRESSION_SUFFIXES, open_bytes, read_lines

GENSIM_PREFIX = "gensim:"
_PICKLE_MARK = b"\x80"
_FASTTEXT_MARK = (793712314).to_bytes(4, "little")
_HEAD_BYTES = 1 << 17
_BLOCK_BYTES = 1 << 22
_HEADER = re.compile(rb"\s*(\d+)[ \t]+(\d+)[ \t]*(?:\r\n?|\n)")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+|nan|inf)(?:e[+-]?\d+)?", re.IGNORECASE)
_ROWS_TO_FIND_THE_SIZE = 100


class WordVectors(NamedTuple):
    rows: dict[str, int]  # in the file's order
    matrix: np.ndarray  # [words, size]

    def matching(self, lowercase: bool) -> dict[str, int]:
        """Each word's row. With `lowercase`, a word that is only there cased takes its first."""
        if not lowercase:
            return self.rows
        rows = dict(self.rows)
        for word, row in self.rows.items():
            rows.setdefault(word.replace("İ", "i").lower(), row)
        return {word: row for word, row in rows.items() if word == word.lower()}


def require_gensim(purpose: str) -> None:
    if not find_spec("gensim"):
        raise UserError(
            f"{purpose} needs gensim, which installs on Python 3.13 and earlier. A file in the "
            "format of word2vec, GloVe or fastText's .vec needs none."
        )


def locate_vectors(source: str, key: str) -> Path:
    """The file that a path or `gensim:NAME` stands for, downloaded if need be."""
    if not source.startswith(GENSIM_PREFIX):
        if not Path(source).is_file():
            raise UserError(f"{key}: there is no file {source}. Name a file of word vectors.")
        return Path(source)
    require_gensim(source)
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
    with open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES).replace(codecs.BOM_UTF8, b"", 1)
    if not head.strip():
        raise UserError(f"{path} is empty. Name a file of word vectors.")
    if head.startswith(_FASTTEXT_MARK):
        raise UserError(f"{path} is a whole fastText model. Use the .vec file that goes with it.")
    header = _HEADER.match(head)
    promised, size = map(int, header.groups()) if header else (0, 0)
    first_row = head[header.end() if header else 0 :].lstrip().splitlines()[:1]
    if header and _numbers_ending(b"".join(first_row).decode("latin-1")) < min(size, 2):
        _check_promise(path, promised, size, _unpacked_size(path) // (4 * size + 2))
        vectors = _read_binary(path, promised, size)
        count = promised
    elif head.startswith(_PICKLE_MARK):
        vectors = _read_pickle(path)
        count = 0
    else:
        vectors, count = _read_text(path, promised, size)
    if not vectors.rows or not np.isfinite([vectors.matrix.min(), vectors.matrix.max()]).all():
        raise UserError(f"{path} holds no vectors, or numbers that are not finite.")
    if count > len(vectors.rows):
        repeats = counted(count - len(vectors.rows), "row")
        log.warning(f"{path.name} has {repeats} with a repeated word. Each word's first is used.")
    return vectors


def _read_pickle(path: Path) -> WordVectors:
    require_gensim(f"{path}, which is in gensim's own format,")
    from gensim.models import KeyedVectors

    logging.getLogger("gensim").addHandler(logging.NullHandler())
    try:
        loaded = KeyedVectors.load(str(path))
        loaded = getattr(loaded, "wv", loaded)
        rows = {word: row for word, row in loaded.key_to_index.items() if word is not None}
        return WordVectors(rows, loaded.vectors)
    except Exception as error:  # unpickling a damaged file can raise anything
        raise UserError(f"{path} is cut off, or is not a file of word vectors ({error}).") from None


def _read_binary(path: Path, count: int, size: int) -> WordVectors:
    """After the header, each row is a word, a space and its floats, and perhaps a line break."""
    row_pattern = re.compile(rb"\n?([^ ]{0,%d}) (.{%d})" % (_HEAD_BYTES, 4 * size), re.DOTALL)
    rows: dict[str, int] = {}
    values = bytearray()
    with open_bytes(path) as stream:
        stream.readline()
        block = b""
        start = 0
        for _ in range(count):
            if len(block) - start < _HEAD_BYTES + 4 * size:
                block = block[start:] + stream.read(_BLOCK_BYTES + 4 * size)
                start = 0
            row = row_pattern.match(block, start)
            if not row:
                raise UserError(f"{path} is cut off, or is not a file of word vectors.")
            start = row.end()
            word = row[1].decode("utf-8", "replace")  # the original tool cuts long words anywhere
            if word not in rows:
                rows[word] = len(rows)
                values += row[2]
    return WordVectors(rows, np.frombuffer(values, "<f4").reshape(-1, size))


def _read_text(path: Path, promised: int, size: int) -> tuple[WordVectors, int]:
    """The vectors, and how many rows there were. gensim takes no tabs, and no word with a space.

    `promised` and `size` are the header's, or 0 where there is none.
    """
    lines = (each for each in enumerate(read_lines(path, option=None), 1) if each[1].strip())
    first = list(itertools.islice(lines, 1 if size else 0, _ROWS_TO_FIND_THE_SIZE))
    size = size or Counter(_numbers_ending(line) for _, line in first).most_common(1)[0][0]
    rows: dict[str, int] = {}
    values = array("f")
    count = 0
    for count, (number, line) in enumerate(itertools.chain(first, lines), 1):  # noqa: B007
        word, *numbers = line.rsplit(None, size)
        try:
            if len(numbers) == size - 1 and line[0].isspace():  # the word is itself a space
                numbers.insert(0, word)
                word = line[0]
            rest = word.split()[1:]
            has_extra_number = rest and "." in rest[-1] and _NUMBER.fullmatch(rest[-1])
            if not size or len(numbers) != size or has_extra_number:
                raise ValueError
            vector = list(map(float, numbers))
        except ValueError:
            raise UserError(
                f"{path}, line {number}: expected a word and {size or 'its'} numbers. It is cut "
                "off, or is not a file of word vectors."
            ) from None
        word = word.lstrip(" \t\ufeff")
        if word not in rows:
            rows[word] = len(rows)
            values.extend(vector)
    _check_promise(path, promised, size, count)
    return WordVectors(rows, np.frombuffer(values, np.float32).reshape(-1, max(1, size))), count


def _numbers_ending(line: str) -> int:
    """How many numbers end a line. Its first field is a word, whatever it looks like."""
    return len(list(itertools.takewhile(_NUMBER.fullmatch, line.split()[:0:-1])))


def _check_promise(path: Path, promised: int, size: int, room: int) -> None:
    if promised > room:
        raise UserError(
            f"{path} is cut off: its header promises {promised:,} vectors of {size:,} numbers, "
            f"and it has room for {room:,}."
        )


def _unpacked_size(path: Path) -> int:
    if path.suffix not in COMPRESSION_SUFFIXES:
        return path.stat().st_size
    with open_bytes(path) as stream:
        return sum(map(len, iter(partial(stream.read, 1 << 20), b"")))
