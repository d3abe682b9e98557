"""Reads a file that a library needs whole, within limits."""

from __future__ import annotations

import io
import zipfile
from contextlib import contextmanager
from typing import Iterator

from skipthought.base.console import printable
from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike, open_bytes
from skipthought.documents.document import Unreadable

MAX_FILE_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 100_000_000


@contextmanager
def file_content(path: PathLike, kind: str) -> Iterator[bytes]:
    """Each library has errors of its own, so any is taken for a fault of the file."""
    try:
        with open_bytes(path) as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes. Split it.")
        yield content
    except UserError as error:
        raise Unreadable(str(error)) from None
    except Exception as error:
        reason = printable(str(error) or type(error).__name__, 100)
        raise Unreadable(f"{path} is damaged, locked, or not a {kind} ({reason}).") from None


def checked_archive(path: PathLike, content: bytes) -> io.BytesIO:
    stream = io.BytesIO(content)
    parts = (each for each in zipfile.ZipFile(stream).infolist() if ".xml" in each.filename)
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise Unreadable(f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES:,} bytes.")
    return stream
