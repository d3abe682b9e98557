"""The text of a Word file: its body, boxes, fields and equations, and its notes and margins."""

from __future__ import annotations

import posixpath
import re
import zipfile
from typing import Iterator
from xml.etree.ElementTree import Element, fromstring

from skipthought.documents.document import Block, Page, Reading
from skipthought.documents.whole_files import checked_archive, file_content
from skipthought.files.reading import PathLike

_OTHER_PARTS = ("footnotes", "endnotes", "header", "footer")
# Text that was deleted or moved away, a ruby's gloss, and the copy of a box for old programs.
_LEFT_OUT = {"del", "moveFrom", "rt", "Fallback", "pPr"}
_MARKS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HEADING_STYLE = re.compile(r"title|heading ?\d", re.IGNORECASE)


def read_word(path: PathLike, _: Reading) -> Page:
    with file_content(path, "Word file") as content:
        archive = zipfile.ZipFile(checked_archive(path, content))
        (main,) = _related_parts(archive, "", "officeDocument")
        headings = {
            _attribute(style, "styleId")
            for part in _related_parts(archive, main, "styles")
            for style in fromstring(archive.read(part))
            if _HEADING_STYLE.fullmatch(_setting(style, "name") or "")
        }
        blocks = list(_blocks(fromstring(archive.read(main)), headings))
        others = (part for kind in _OTHER_PARTS for part in _related_parts(archive, main, kind))
        around = (
            each for part in others for each in _blocks(fromstring(archive.read(part)), set())
        )
        # Each section may repeat the same header.
        return Page(blocks + [Block(text) for text in dict.fromkeys(each.text for each in around)])


def _related_parts(archive: zipfile.ZipFile, part: str, kind: str) -> list[str]:
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    links = fromstring(archive.read(listing)) if listing in archive.namelist() else ()
    targets = (link.attrib["Target"] for link in links if link.attrib["Type"].endswith(f"/{kind}"))
    parts = (posixpath.normpath(posixpath.join(folder, target)).lstrip("/") for target in targets)
    return [part for part in parts if part in archive.namelist()]


def _blocks(element: Element, headings: set[str]) -> Iterator[Block]:
    """Each paragraph, and after it those of its boxes. `headings` are the ids of those styles."""
    if _name(element) == "p":
        text = _text(element).strip()
        style = next((_setting(each, "pStyle") for each in element if _name(each) == "pPr"), None)
        if text and style and (style in headings or _HEADING_STYLE.fullmatch(style)):
            yield Block(" ".join(text.split()), "heading")
        elif text:
            yield Block(text)
    for child in _shown_children(element):
        yield from _blocks(child, headings)


def _text(element: Element) -> str:
    name = _name(element)
    if name == "t":
        return element.text or ""
    inner = (_text(child) for child in _shown_children(element) if _name(child) != "p")
    return _MARKS.get(name, "") + "".join(inner)


def _shown_children(element: Element) -> list[Element]:
    is_hidden = _name(element) == "r" and any(
        _setting(child, "vanish") in ("", "1", "true", "on") for child in element
    )
    return [] if is_hidden else [child for child in element if _name(child) not in _LEFT_OUT]


def _setting(element: Element, name: str) -> str | None:
    """The value of the child with that name, or None if there is no such child."""
    return next((_attribute(child, "val") for child in element if _name(child) == name), None)


def _attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def _name(element: Element) -> str:
    """Without its namespace, of which Word has an ordinary and a strict one."""
    return element.tag.rpartition("}")[2]
