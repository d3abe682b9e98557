"""Which text of a Word file is hidden. Its elements' tags come without their namespaces."""

from __future__ import annotations

from typing import Iterator
from xml.etree.ElementTree import Element

_OFF = ("0", "false", "off")
# The parts of a table that its style may format. Each overrules those before it.
_TABLE_PARTS = (
    *("wholeTable", "band1Vert", "band2Vert", "band1Horz", "band2Horz", "firstCol", "lastCol"),
    *("firstRow", "lastRow", "nwCell", "neCell", "swCell", "seCell"),
)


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
    """None if it does not say. An equation's run has two lists of properties."""
    lists = () if owner is None else owner.findall("rPr")
    values = (setting(each, "vanish") for each in lists)
    return next((value not in _OFF for value in values if value is not None), None)


def _cells(table: Element) -> Iterator[tuple[Element, tuple[str, ...]]]:
    """Each with the parts of the table that it is in, of those that the table has turned on."""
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
