"""The text of a Word file: its body, boxes and embedded files, and its notes and margins."""

from __future__ import annotations

import email
import posixpath
import re
import zipfile
from dataclasses import dataclass
from typing import Iterator
from xml.etree.ElementTree import Element, fromstring

from skipthought.base.console import log, printable
from skipthought.base.reading import PathLike
from skipthought.documents.charsets import checked_text
from skipthought.documents.document import Block, Page, Reading, Unreadable
from skipthought.documents.mail import part_blocks
from skipthought.documents.web_pages import declared_codec, decoded_markup, html_page
from skipthought.documents.whole_files import MAX_UNPACKED_BYTES, checked_archive, file_content
from skipthought.documents.word_text import Styles, attribute, paragraph_text, setting

_OTHER_PARTS = ("diagramData", "footnotes", "endnotes", "header", "footer")
_LEFT_OUT = ("del", "moveFrom", "rt")  # text that was deleted or moved away, and a ruby's gloss
_HEADING_STYLE = re.compile(r"title|heading ?\d", re.IGNORECASE)


def read_word(path: PathLike, reading: Reading) -> Page:
    with file_content(path, "Word file") as content:
        return Page(_Reader(path, reading).file_blocks(content))


@dataclass
class _Reader:
    path: PathLike
    reading: Reading
    unpacked: int = 0  # bytes, with those of embedded files

    def file_blocks(self, content: bytes) -> list[Block]:
        archive = zipfile.ZipFile(checked_archive(self.path, content))
        (main,) = self._links(archive, "", "officeDocument").values()
        sheets = [
            self._xml(archive, part) for part in self._links(archive, main, "styles").values()
        ]
        styles = Styles(sheets[0] if sheets else Element("styles"))
        body = self._xml(archive, main)
        notes = _cited_notes(body)
        blocks = list(self._blocks(archive, main, _shown(body, styles), styles))
        unseen_notes = notes - _cited_notes(body)
        around = [
            block.text
            for kind in _OTHER_PARTS
            for part in self._links(archive, main, kind).values()
            for each in _shown(self._xml(archive, part), styles)
            if (each.tag, attribute(each, "id")) not in unseen_notes
            for block in self._blocks(archive, part, each, styles)
        ]
        # Each section may repeat the same header.
        return blocks + [Block(text) for text in dict.fromkeys(around)]

    def _blocks(
        self, archive: zipfile.ZipFile, part: str, root: Element, styles: Styles
    ) -> Iterator[Block]:
        """Each paragraph, and after it those of its boxes."""
        embedded = None
        for element in root.iter():
            if element.tag == "altChunk":
                embedded = embedded or self._links(archive, part, "aFChunk")
                yield from self._embedded_blocks(archive, embedded.get(attribute(element, "id")))
            text = paragraph_text(element) if element.tag == "p" else ""
            if text:
                style = setting(element, "pPr", "pStyle") or ""
                names = (style, setting(styles.by_id.get(style), "name") or "")
                is_heading = any(map(_HEADING_STYLE.fullmatch, names))
                yield Block(" ".join(text.split()), "heading") if is_heading else Block(text)

    def _embedded_blocks(self, archive: zipfile.ZipFile, part: str | None) -> list[Block]:
        """A file that Word makes part of the body when it opens it."""
        content = self._read(archive, part) if part else b""
        if content.startswith(b"PK\x03\x04"):
            return self.file_blocks(content)
        kind = self._content_type(archive, part) if part else "missing"
        if kind in ("text/html", "application/xhtml+xml"):
            return html_page(decoded_markup(content, self.path, self.reading), self.path).blocks
        if kind in ("message/rfc822", "multipart/related"):
            return part_blocks(email.message_from_bytes(content.lstrip()), self.path, self.reading)
        if kind == "text/plain":
            text = checked_text(content, declared_codec(content[:3]), self.path, self.reading)
            return [Block("\n".join(text.splitlines()))]
        log.warning(
            f"an embedded part of {self.path} ({printable(kind, 100)}) cannot be read, and is left "
            "out. Open the file in Word and save it again."
        )
        return []

    def _content_type(self, archive: zipfile.ZipFile, part: str) -> str:
        types = {
            (each.get("PartName") or each.attrib["Extension"]).lower(): each.attrib["ContentType"]
            for each in self._xml(archive, "[Content_Types].xml")
        }
        return types.get(f"/{part.lower()}") or types.get(part.lower().rpartition(".")[2], part)

    def _links(self, archive: zipfile.ZipFile, part: str, kind: str) -> dict[str, str]:
        """The parts of that kind that it refers to, by their ids."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        names = set(archive.namelist())
        links = {}
        for link in self._xml(archive, listing) if listing in names else ():
            target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            if link.attrib["Type"].lower().endswith(f"/{kind.lower()}") and target in names:
                links[link.get("Id", target)] = target
        return links

    def _xml(self, archive: zipfile.ZipFile, part: str) -> Element:
        """Its tags lose their namespaces, of which Word has ordinary and strict ones."""
        root = fromstring(self._read(archive, part))
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        return root

    def _read(self, archive: zipfile.ZipFile, part: str) -> bytes:
        self.unpacked += archive.getinfo(part).file_size
        if self.unpacked > MAX_UNPACKED_BYTES:
            limit = f"{MAX_UNPACKED_BYTES:,}"
            raise Unreadable(f"{self.path} unpacks to over the limit of {limit} bytes.")
        return archive.read(part)


def _shown(root: Element, styles: Styles) -> Element:
    """Empties what Word does not show."""
    for versions in list(root.iter("AlternateContent")):
        # The others are copies, or excuses, for old programs.
        known = (
            each
            for each in versions
            if _holds_any(each, "t", "sym", "symEx", "drawing", "altChunk")
        )
        versions[:] = [next(known, Element("Choice"))]
    for element in [each for tag in _LEFT_OUT for each in root.iter(tag)]:
        element.clear()
    styles.clear_hidden(root)
    return root


def _holds_any(element: Element, *tags: str) -> bool:
    return any(each.tag in tags for each in element.iter())


def _cited_notes(body: Element) -> set[tuple[str, str]]:
    kinds = ("footnote", "endnote")
    return {
        (kind, attribute(each, "id")) for kind in kinds for each in body.iter(f"{kind}Reference")
    }
