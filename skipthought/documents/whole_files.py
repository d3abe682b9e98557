"""Reads a file that a library needs whole, and the parts of an Office file, within limits."""

from __future__ import annotations

import io
import posixpath
import zipfile
from contextlib import contextmanager
from typing import IO, Iterator
from xml.etree.ElementTree import Element, iterparse, parse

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


class Package:
    """The parts of a Word file or a workbook, which link to each other (ECMA-376, part 2).

    Tags lose their namespaces, in which Strict Open XML differs.
    """

    def __init__(self, path: PathLike, content: bytes, outer: Package | None = None) -> None:
        """`outer` is the package that this one is embedded in. They share the limit."""
        self._path = path
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._names = {name.lower(): name for name in self._archive.namelist()}
        self._outermost: Package = outer._outermost if outer else self
        self._unpacked = 0  # bytes
        (self.main,) = self.links("", "officeDocument").values()

    def open(self, part: str) -> IO[bytes]:
        self._outermost._unpacked += self._archive.getinfo(part).file_size
        if self._outermost._unpacked > MAX_UNPACKED_BYTES:
            limit = f"{MAX_UNPACKED_BYTES:,}"
            raise Unreadable(f"{self._path} unpacks to over the limit of {limit} bytes.")
        return self._archive.open(part)

    def xml(self, part: str) -> Element:
        root = parse(self.open(part)).getroot()
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        return root

    def elements(self, part: str, *tags: str) -> Iterator[Element]:
        """Streams the elements with those tags. A row or a string is emptied after its turn."""
        for _, element in iterparse(self.open(part)):
            element.tag = tag = element.tag.rpartition("}")[2]
            if tag in tags:
                yield element
            if tag in ("row", "si"):
                element.clear()

    def links(self, part: str, kind: str) -> dict[str, str]:
        """The parts of that kind that a part links to, by the links' ids."""
        folder, name = posixpath.split(part)
        listing = self._names.get(posixpath.join(folder, "_rels", f"{name}.rels").lower())
        links = {}
        for link in self.xml(listing) if listing else ():
            path = posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"]))
            target = self._names.get(path.lstrip("/").lower())
            if target and link.attrib["Type"].lower().endswith(f"/{kind.lower()}"):
                links[link.get("Id", target)] = target
        return links
