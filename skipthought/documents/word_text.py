"""The text that Word shows of a paragraph, with its symbols and equations but not its hidden runs.

The elements' tags come without their namespaces.
"""

from __future__ import annotations

import re
from typing import Any, Iterator
from xml.etree.ElementTree import Element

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


def paragraph_text(paragraph: Element) -> str:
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
        character = chr(int(attribute(element, "char") or "20", 16))
        shown = _in_font(character, attribute(element, "font"))
        return " " if ord(shown) in _SYMBOL_CODES else shown
    return _MARKS.get(tag) or _equation_text(element)


def _run_text(run: Element) -> str:
    text = _inner_text(run)
    properties = run.find("rPr")
    if properties is None or not text:
        return text
    fonts = properties.find("rFonts")
    if fonts is not None and run.find("t") is not None:
        text = _in_font(text, attribute(fonts, "ascii"))
    script = _SCRIPTS.get(setting(properties, "vertAlign") or "")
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
    value = setting(element, f"{element.tag}Pr", name)
    return default if value is None else value


class Styles:
    def __init__(self, root: Element) -> None:
        self.by_id = {attribute(style, "styleId"): style for style in root.iter("style")}
        self._defaults = {
            attribute(style, "type"): name
            for name, style in self.by_id.items()
            if attribute(style, "default") not in ("", *_OFF)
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
                character = self._toggles("character", setting(element, "rPr", "rStyle"))
                is_hidden = self._hides_by_default ^ table ^ paragraph ^ character
            if is_hidden:
                element.clear()
        elif element.tag == "p":
            paragraph = self._toggles("paragraph", setting(element, "pPr", "pStyle"))
        elif element.tag == "tbl" and self._can_hide:
            style = setting(element, "tblPr", "tblStyle")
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
            style = self.by_id.get(setting(style, "basedOn") or "")
        formats = [
            each
            for part in reversed(parts)
            for style in chain
            for each in style.findall("tblStylePr")
            if attribute(each, "type") == part
        ]
        stated = (value for value in map(_vanishes, formats + chain) if value is not None)
        return next(stated, self._hides_by_default) != self._hides_by_default


def setting(element: Element | None, *path: str) -> str | None:
    """The value of the descendant at that path, or None if there is none."""
    for tag in path:
        element = None if element is None else element.find(tag)
    return None if element is None else attribute(element, "val")


def attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def _vanishes(owner: Element | None) -> bool | None:
    """Whether a run or a style is hidden, if it says. An equation's run has two `rPr`."""
    lists = () if owner is None else owner.findall("rPr")
    values = (setting(each, "vanish") for each in lists)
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
    bits = int(attribute(look, "val") or "04A0", 16) >> 5
    names = ("firstRow", "lastRow", "firstColumn", "lastColumn", "noHBand", "noVBand")
    return {
        name: (attribute(look, name) or str(bits >> n & 1)) not in _OFF
        for n, name in enumerate(names)
    }


def _inside(element: Element, tag: str) -> Iterator[Element]:
    """A content control may stand between a table and its rows, or a row and its cells."""
    for child in element:
        yield from [child] if child.tag == tag else _inside(child, tag)
