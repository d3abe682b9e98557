"""The text that a Word file shows: its body, boxes, embedded files, notes and margins."""

from __future__ import annotations

import email
import re
from typing import Any, Iterator
from xml.etree.ElementTree import Element

from skipthought.base.console import log, printable
from skipthought.base.reading import PathLike
from skipthought.documents.charsets import checked_text
from skipthought.documents.document import Block, Page, Reading
from skipthought.documents.mail import part_blocks
from skipthought.documents.web_pages import declared_codec, decoded_markup, html_page
from skipthought.documents.whole_files import Package, file_content

_OTHER_PARTS = ("diagramData", "footnotes", "endnotes", "header", "footer")
_LEFT_OUT = ("del", "moveFrom", "rt")  # text that was deleted or moved away, and a ruby's gloss
_CONTENT = ("t", "sym", "symEx", "drawing", "altChunk")
_HEADING_STYLE = re.compile(r"title|heading ?\d", re.IGNORECASE)
# XML cannot hold these. They mark raised or lowered text, and the edges of an equation's parts.
_RAISED, _LOWERED, _LEVEL, _EDGE = "\x01\x02\x03\x04"
_SCRIPTS = {"superscript": _RAISED, "subscript": _LOWERED}
_SCRIPT_IN_RUNS = re.compile(r"([\x01\x02])[^\x01-\x03]*(?:\x03\1[^\x01-\x03]*)+")
_SCRIPT_AFTER_A_DIGIT = re.compile(r"(?<=\d)[\x01\x02](?=[-−]?\d)")
_GAP = re.compile(r"(?<=\d)[\x01-\x04]+(?=\d)|(?<=[^\W_])\x04+(?=[^\W_])")
_MARKS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# What stands before each part of an equation, when that is written on one line.
_SIGNS = {"num": "", "den": "/", "sup": "^", "sub": "_", "lim": "_"}
_UNITS = {"oMath", "e", "f", "sSup", "sSub", "sSubSup", "sPre", "limLow", "limUpp"}
# These fonts draw other characters than the ones that are stored.
_FONTS: dict[str, Any] = {
    "Symbol": str.maketrans(
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
        "\"$'-@\\^~¢£¤¥«¬\xad®¯²³´µ¶·¸¹º»¼ÆÇÈÉÊÌÍÎÏÐÑÒÓÔÕÖ×ØÙÚÛÜÞâãäåò"
        "¡¦§¨©ª¿ÀÁÂÃÄÅËÝßàáñ",
        "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖαβχδεφγηιϕκλμνοπθρστυϖωξψζ"
        "∀∃∋−≅∴⊥∼′≤⁄∞↔←↑→↓″≥×∝∂•÷≠≡≈…∅∩∪⊃⊇⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇒®©™∑∫"
        "ϒƒ♣♦♥♠↵ℵℑℜ℘⊗⊕⊄⇑⇓◊⟨⟩",
    ),
    "Wingdings": {
        **dict.fromkeys(range(256), " "),
        **str.maketrans("JKLûüýþo¨ßàçè", "☺😐☹✗✓☒☑☐☐←→←→"),
    },
}
_SYMBOL_CODES = {0xF000 + code: code for code in range(0x20, 0x100)}  # as Word may store them
_OFF = ("0", "false", "off")
# The parts of a table that its style may format. Each overrules those before it.
_TABLE_PARTS = (
    *("wholeTable", "band1Vert", "band2Vert", "band1Horz", "band2Horz", "firstCol", "lastCol"),
    *("firstRow", "lastRow", "nwCell", "neCell", "swCell", "seCell"),
)


def read_word(path: PathLike, reading: Reading) -> Page:
    with file_content(path, "Word file") as content:
        return Page(_WordFile(Package(path, content), path, reading).blocks())


class _WordFile:
    def __init__(self, package: Package, path: PathLike, reading: Reading) -> None:
        self.package = package
        self.path = path
        self.reading = reading
        sheets = map(package.xml, package.links(package.main, "styles").values())
        self.styles = _Styles(next(sheets, Element("styles")))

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
            if (each.tag, _attribute(each, "id")) not in unseen_notes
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
                yield from self._embedded_blocks(embedded.get(_attribute(element, "id")))
            text = _paragraph_text(element) if element.tag == "p" else ""
            if text:
                style = _setting(element, "pPr", "pStyle") or ""
                names = (style, _setting(self.styles.by_id.get(style), "name") or "")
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


def _shown(root: Element, styles: _Styles) -> Element:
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
        (kind, _attribute(each, "id")) for kind in kinds for each in body.iter(f"{kind}Reference")
    }


def _paragraph_text(paragraph: Element) -> str:
    """Numbers that stand apart on the page stay apart, so that 10² is not 102."""
    text = _inner_text(paragraph)
    text = _SCRIPT_IN_RUNS.sub(lambda runs: runs[0].replace(_LEVEL + runs[1], ""), text)
    text = _SCRIPT_AFTER_A_DIGIT.sub(lambda mark: "^" if mark[0] == _RAISED else "_", text)
    return re.sub("[\x01-\x04]", "", _GAP.sub(" ", text)).strip()


def _inner_text(element: Element) -> str:
    return "".join(_text(child) for child in element if child.tag not in ("p", "pPr", "rPr"))


def _text(element: Element) -> str:
    tag = element.tag
    if tag == "t":
        return element.text or ""
    if tag == "r":
        return _run_text(element)
    if tag in ("sym", "symEx"):
        character = chr(int(_attribute(element, "char") or "20", 16))
        shown = _in_font(character, _attribute(element, "font"))
        return " " if ord(shown) in _SYMBOL_CODES else shown
    return _MARKS.get(tag) or _equation_text(element)


def _run_text(run: Element) -> str:
    text = _inner_text(run)
    properties = run.find("rPr")
    if properties is None or not text:
        return text
    fonts = properties.find("rFonts")
    if fonts is not None and run.find("t") is not None:
        text = _in_font(text, _attribute(fonts, "ascii"))
    script = _SCRIPTS.get(_setting(properties, "vertAlign") or "")
    return f"{script}{text}{_LEVEL}" if script else text


def _in_font(text: str, font: str) -> str:
    return text.translate(_SYMBOL_CODES).translate(_FONTS[font]) if font in _FONTS else text


def _equation_text(element: Element) -> str:
    """An equation as it would be typed, such as (a+b)/2, or the text of any other element."""
    tag = element.tag
    if tag == "d":
        opening, between, closing = (
            _sign(element, *each) for each in [("begChr", "("), ("sepChr", "|"), ("endChr", ")")]
        )
        return opening + between.join(map(_inner_text, element.findall("e"))) + closing
    if tag in ("m", "mr", "eqArr"):
        parts = map(_text, element.findall("mr" if tag == "m" else "e"))
        return _EDGE + (", " if tag == "mr" else "; ").join(parts) + _EDGE
    if tag == "f" and _sign(element, "type", "bar") == "noBar":  # such as a binomial
        return "; ".join(_inner_text(part) for part in element if part.tag in _SIGNS)
    if tag in ("rad", "nary", "func"):
        body = "".join(map(_inner_text, element.findall("e")))
        head = "".join(_text(child) for child in element if child.tag != "e")
        if tag == "rad":
            return f"root({head}, {body})" if head else f"√({body})"
        return f"{_sign(element, 'chr', '∫') if tag == 'nary' else ''}{head} {body}{_EDGE}"
    text = _inner_text(element)
    if tag in _SIGNS and text:
        is_one_unit = re.fullmatch(r"[-−]?(?:[\d.,]+|[^\W\d]+)|.", text)
        return _SIGNS[tag] + (text if is_one_unit else f"({text})")
    return f"{_EDGE}{text}{_EDGE}" if tag in _UNITS else text


def _sign(element: Element, name: str, default: str) -> str:
    value = _setting(element, f"{element.tag}Pr", name)
    return default if value is None else value


class _Styles:
    def __init__(self, root: Element) -> None:
        self.by_id = {_attribute(style, "styleId"): style for style in root.iter("style")}
        self._defaults = {
            _attribute(style, "type"): name
            for name, style in self.by_id.items()
            if _attribute(style, "default") not in ("", *_OFF)
        }
        self._hides_by_default = bool(_vanishes(root.find("docDefaults/rPrDefault")))
        self._can_hide = root.find(".//vanish") is not None

    def clear_hidden(self, element: Element, table: bool = False, paragraph: bool = False) -> None:
        """Empties the hidden runs. The flags say whether the style of each toggles the default.

        Each of a run's three styles toggles it, and its own setting overrules them (ECMA-376,
        part 1, 17.7.3).
        """
        if element.tag == "r":
            is_hidden = _vanishes(element)
            if is_hidden is None:
                character = self._toggles("character", _setting(element, "rPr", "rStyle"))
                is_hidden = self._hides_by_default ^ table ^ paragraph ^ character
            if is_hidden:
                element.clear()
        elif element.tag == "p":
            paragraph = self._toggles("paragraph", _setting(element, "pPr", "pStyle"))
        elif element.tag == "tbl" and self._can_hide:
            style = _setting(element, "tblPr", "tblStyle")
            for cell, parts in _cells(element):
                self.clear_hidden(cell, self._toggles("table", style, parts))
            return
        for child in element:
            if len(child):
                self.clear_hidden(child, table and element.tag != "txbxContent", paragraph)

    def _toggles(self, kind: str, name: str | None, parts: tuple[str, ...] = ()) -> bool:
        if not self._can_hide:
            return False
        chain = []
        style = self.by_id.get(name or "", self.by_id.get(self._defaults.get(kind, "")))
        while style is not None and style not in chain:
            chain.append(style)
            style = self.by_id.get(_setting(style, "basedOn") or "")
        formats = [
            each
            for part in reversed(parts)
            for style in chain
            for each in style.findall("tblStylePr")
            if _attribute(each, "type") == part
        ]
        stated = (value for value in map(_vanishes, formats + chain) if value is not None)
        return next(stated, self._hides_by_default) != self._hides_by_default


def _setting(element: Element | None, *path: str) -> str | None:
    """The value of the descendant at that path, or None if there is none."""
    for tag in path:
        element = None if element is None else element.find(tag)
    return None if element is None else _attribute(element, "val")


def _attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def _vanishes(owner: Element | None) -> bool | None:
    """Whether a run or a style is hidden, if it says. An equation's run has two `rPr`."""
    lists = () if owner is None else owner.findall("rPr")
    values = (_setting(each, "vanish") for each in lists)
    return next((value not in _OFF for value in values if value is not None), None)


def _cells(table: Element) -> Iterator[tuple[Element, tuple[str, ...]]]:
    """Each cell with the parts of the table that it is in, of those that are turned on."""
    look = _look(table)
    rows = list(_inside(table, "tr"))
    for y, row in enumerate(rows):
        cells = list(_inside(row, "tc"))
        for x, cell in enumerate(cells):
            top = y == 0 and look["firstRow"]
            bottom = y == len(rows) - 1 and look["lastRow"]
            left = x == 0 and look["firstColumn"]
            right = x == len(cells) - 1 and look["lastColumn"]
            across = [not look["noVBand"] and (x - look["firstColumn"]) % 2 == n for n in (0, 1)]
            down = [not look["noHBand"] and (y - look["firstRow"]) % 2 == n for n in (0, 1)]
            corners = [edge and side for edge in (top, bottom) for side in (left, right)]
            is_in = [True, *across, *down, left, right, top, bottom, *corners]
            yield cell, tuple(part for part, each in zip(_TABLE_PARTS, is_in) if each)


def _look(table: Element) -> dict[str, bool]:
    """Word 2007 writes these as the bits of a number, and later ones also by name."""
    look = table.find("tblPr/tblLook")
    look = Element("tblLook") if look is None else look
    bits = int(_attribute(look, "val") or "04A0", 16) >> 5
    names = ("firstRow", "lastRow", "firstColumn", "lastColumn", "noHBand", "noVBand")
    return {
        name: (_attribute(look, name) or str(bits >> n & 1)) not in _OFF
        for n, name in enumerate(names)
    }


def _inside(element: Element, tag: str) -> Iterator[Element]:
    """A content control may stand between a table and its rows, or a row and its cells."""
    for child in element:
        yield from [child] if child.tag == tag else _inside(child, tag)
