"""The text of a Word file: its body, boxes and embedded files, and its notes and margins."""

from __future__ import annotations

import email
import re
from typing import Iterator
from xml.etree.ElementTree import Element

from skipthought.base.console import log, printable
from skipthought.base.reading import PathLike
from skipthought.documents.charsets import checked_text
from skipthought.documents.document import Block, Page, Reading
from skipthought.documents.mail import part_blocks
from skipthought.documents.web_pages import declared_codec, decoded_markup, html_page
from skipthought.documents.whole_files import Package, file_content
from skipthought.documents.word_text import Styles, attribute, paragraph_text, setting

_OTHER_PARTS = ("diagramData", "footnotes", "endnotes", "header", "footer")
_LEFT_OUT = ("del", "moveFrom", "rt")  # text that was deleted or moved away, and a ruby's gloss
_CONTENT = ("t", "sym", "symEx", "drawing", "altChunk")
_HEADING_STYLE = re.compile(r"title|heading ?\d", re.IGNORECASE)


def read_word(path: PathLike, reading: Reading) -> Page:
    with file_content(path, "Word file") as content:
        return Page(_WordFile(Package(path, content), path, reading).blocks())


class _WordFile:
    def __init__(self, package: Package, path: PathLike, reading: Reading) -> None:
        self.package = package
        self.path = path
        self.reading = reading
        sheets = map(package.xml, package.links(package.main, "styles").values())
        self.styles = Styles(next(sheets, Element("styles")))

    def blocks(self) -> list[Block]:
        main = self.package.main
        body = self.package.xml(main)
        notes = _cited_notes(body)
        blocks = list(self._blocks_in(main, _shown(body, self.styles)))
        unseen_notes = notes - _cited_notes(body)
        around = [
            block.text
            for kind in _OTHER_PARTS
            for part in self.package.links(main, kind).values()
            for each in _shown(self.package.xml(part), self.styles)
            if (each.tag, attribute(each, "id")) not in unseen_notes
            for block in self._blocks_in(part, each)
        ]
        # Each section may repeat the same header.
        return blocks + [Block(text) for text in dict.fromkeys(around)]

    def _blocks_in(self, part: str, root: Element) -> Iterator[Block]:
        """Each paragraph, and after it those of its boxes."""
        embedded = None
        for element in root.iter():
            if element.tag == "altChunk":
                embedded = embedded or self.package.links(part, "aFChunk")
                yield from self._embedded_blocks(embedded.get(attribute(element, "id")))
            text = paragraph_text(element) if element.tag == "p" else ""
            if text:
                style = setting(element, "pPr", "pStyle") or ""
                names = (style, setting(self.styles.by_id.get(style), "name") or "")
                is_heading = any(map(_HEADING_STYLE.fullmatch, names))
                yield Block(" ".join(text.split()), "heading") if is_heading else Block(text)

    def _embedded_blocks(self, part: str | None) -> list[Block]:
        """A file that Word makes part of the body when it opens it."""
        content = self.package.open(part).read() if part else b""
        if content.startswith(b"PK\x03\x04"):
            inner = Package(self.path, content, self.package)
            return _WordFile(inner, self.path, self.reading).blocks()
        kind = self._content_type(part) if part else "missing"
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

    def _content_type(self, part: str) -> str:
        types = {
            (each.get("PartName") or each.attrib["Extension"]).lower(): each.attrib["ContentType"]
            for each in self.package.xml("[Content_Types].xml")
        }
        return types.get(f"/{part.lower()}") or types.get(part.lower().rpartition(".")[2], part)


def _shown(root: Element, styles: Styles) -> Element:
    """Empties what Word does not show."""
    for versions in list(root.iter("AlternateContent")):
        # The others are copies, or excuses, for old programs.
        known = (each for each in versions if any(x.tag in _CONTENT for x in each.iter()))
        versions[:] = [next(known, Element("Choice"))]
    for element in [each for tag in _LEFT_OUT for each in root.iter(tag)]:
        element.clear()
    styles.clear_hidden(root)
    return root


def _cited_notes(body: Element) -> set[tuple[str, str]]:
    kinds = ("footnote", "endnote")
    return {
        (kind, attribute(each, "id")) for kind in kinds for each in body.iter(f"{kind}Reference")
    }
