"""Reading users' text files, line by line."""

from __future__ import annotations

import codecs
import io
import itertools
import json
import os
import random
import re
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Callable, Iterable, Iterator, TypeVar, Union

import numpy as np
from xopen import xopen

from skipthought.base.console import log
from skipthought.base.errors import UserError

PathLike = Union[str, "os.PathLike[str]"]
Item = TypeVar("Item")

MAX_LINE_CHARACTERS = 20_000_000
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
# Bytes that fail to decode arrive as lone surrogates, so that the error can name their line.
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")


class _NamingFailures(io.RawIOBase):
    """Each decompressor has errors of its own, so any error in a read is taken for damage."""

    def __init__(self, stream: IO[bytes], path: PathLike) -> None:
        self._stream = stream
        self._path = path

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _naming_failures(self._path):
            data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def _naming_failures(path: PathLike) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise UserError(f"Cannot read {path}: {error}. Unpack it first.") from None
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"it is cut off or damaged ({error})"
        raise UserError(f"Cannot read {path}: {reason}.") from None


@contextmanager
def open_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a plain or compressed file, or standard input for `-`."""
    if str(path) == "-":
        if sys.stdin is None:
            raise UserError("Standard input is closed. Give a file in place of -.")
        yield sys.stdin.buffer
        return
    with _naming_failures(path):
        stream = xopen(os.fspath(path), "rb", threads=0)
    try:
        yield io.BufferedReader(_NamingFailures(stream, path), 1 << 16)
    finally:
        with suppress(OSError):  # an outside decompressor reports its failure a second time
            stream.close()


def read_lines(
    path: PathLike,
    encoding: str = "utf-8",
    option: str | None = "--encoding",
    is_aligned: bool = False,
) -> Iterator[str]:
    """Yield lines without their endings. `option` is how the user would set the encoding.

    `is_aligned` if the user will match an output with these lines, by their numbers.
    """
    name = "standard input" if str(path) == "-" else path
    advice = "Save it as UTF-8" + (
        f", or name its encoding with {option}, such as cp1252 or utf-16." if option else "."
    )
    codec = text_codec(encoding)
    with open_bytes(path) as stream:
        # The mark decides, since a table of `suggest` may join a corpus in another encoding.
        start = stream.peek(3) if isinstance(stream, io.BufferedReader) else b""
        if codec == "utf-8" or start.startswith(codecs.BOM_UTF8):
            codec = "utf-8-sig"
        text = io.TextIOWrapper(stream, codec, "surrogateescape")
        for number in itertools.count(1):
            try:
                line = text.readline(MAX_LINE_CHARACTERS + 1)
            except UnicodeError:
                raise UserError(f"{name} is not {encoding} text. {advice}") from None
            if not line:
                if is_aligned and isinstance(text.newlines, tuple) and "\r" in text.newlines:
                    log.warning(
                        f"{name} has a bare carriage return, which ends a line here. A program "
                        "that reads past it counts fewer lines."
                    )
                return
            if ("\0" in line or not line.isascii()) and _NOT_TEXT.search(line):
                problem = f"this is not {encoding} text. {advice}"
                if 0 < line.count("\0") < len(line) / 10:  # UTF-16 has far more
                    problem = "it holds a NUL byte, which text cannot have. Is this the right file?"
                raise UserError(f"{name}, line {number}: {problem}")
            line = line.rstrip("\n")
            if len(line) > MAX_LINE_CHARACTERS:
                raise UserError(
                    f"{name}, line {number}: longer than the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters. Break it into shorter lines."
                )
            yield line


def read_line_pairs(
    first: PathLike, second: PathLike, encoding: str, option: str = "--encoding"
) -> Iterator[tuple[str, str]]:
    """Two files, line beside line."""
    if first == second == "-":
        raise UserError("Only one of the two files can be standard input.")
    firsts, seconds = (read_lines(path, encoding, option) for path in (first, second))
    pairs = itertools.zip_longest(firsts, seconds)
    for shorter, pair in enumerate(pairs):
        if None in pair:
            longer = shorter + 1 + sum(1 for _ in pairs)
            counts = (shorter, longer) if pair[0] is None else (longer, shorter)
            raise UserError(
                f"{first} has {counts[0]:,} lines and {second} has {counts[1]:,}. "
                "They must match line for line."
            )
        yield pair


def read_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8-sig"))


def text_codec(encoding: str) -> str:
    """The standard name of a text encoding."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise UserError(
            f"{encoding!r} is not a text encoding. Try utf-8, utf-16, cp1252 or gb18030."
        ) from None
    return codecs.lookup(encoding).name


def in_chunks(items: Iterable[Item], count: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, count)), [])


def in_blocks(array: np.ndarray, size: int, axis: int = 0) -> list[np.ndarray]:
    return np.split(array, range(size, array.shape[axis], size), axis)


def in_text_chunks(
    items: Iterable[Item],
    count: int,
    characters: int = 4_000_000,
    length: Callable[[Any], int] = len,
) -> Iterator[list[Item]]:
    """A chunk ends at `count` items or, if they are long, once it has that many characters."""
    chunk = []
    size = 0
    for item in items:
        chunk.append(item)
        size += length(item)
        if len(chunk) == count or size >= characters:
            yield chunk
            chunk = []
            size = 0
    if chunk:
        yield chunk


class Reservoir:
    """An even sample of a stream, of a bounded size, and the same one every time."""

    def __init__(self, size: int) -> None:
        self.items: list[Any] = []
        self.seen = 0
        self._size = size
        self._random = random.Random(0)

    def add(self, item: Any) -> None:
        self.seen += 1
        place = self._random.randrange(self.seen)
        if self.seen <= self._size:
            self.items.append(item)
        elif place < self._size:
            self.items[place] = item


def whole_text(path: PathLike, encoding: str, option: str | None, limit: int, refusal: str) -> str:
    """Raises `refusal` as soon as the file has more characters than the limit."""
    lines = []
    for line in read_lines(path, encoding, option):
        limit -= len(line) + 1
        if limit < 0:
            raise UserError(refusal)
        lines.append(line)
    return "\n".join(lines)
