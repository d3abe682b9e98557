"""The table in an Excel workbook, as its user sees it.

It reads the XML itself. openpyxl either makes an object for every empty cell, or does not tell
which cells are hidden or merged.
"""

from __future__ import annotations

import bisect
import re
from datetime import datetime
from typing import Dict, Iterator, NamedTuple
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape

from skipthought.base.console import counted, listed, log, printable
from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike
from skipthought.documents.document import Merged, Shown
from skipthought.documents.number_formats import shown_number, shown_text
from skipthought.documents.whole_files import Package, file_content
from skipthought.text.formulas import ERRORS, unguarded

MAX_CELLS = 50_000_000
_LAST_COLUMN = 16_384
_TRUE = ("1", "true")
_TWO_READINGS = re.compile(r"(\D*[1-9]\d{0,2})([.,])(\d{3})(\D*)")
# The built-in formats that openpyxl lacks are the dates and times of East Asia and Thailand.
_LOCAL_FORMATS = {
    **dict.fromkeys([*range(27, 32), 36, *range(50, 59), 71, 72, 81], "yyyy-mm-dd"),
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
    44: '"$"#,##0.00;"$"(#,##0.00);"$"-',  # openpyxl's lacks its semicolons
}


_Rows = Dict[int, Dict[int, str]]  # the filled cells, by their row and column


class _Book(NamedTuple):
    path: PathLike
    strings: list[str]
    layouts: list[str]  # the number format of each style
    epoch: datetime
    is_uncalculated: bool


def read_workbook(path: PathLike) -> Iterator[tuple[int, list[str]]]:
    """The rows that show anything, with their numbers, of the first visible sheet that has any."""
    with file_content(path, "workbook") as content:
        package = Package(path, content)
        root = package.xml(package.main)
        book = _open_book(path, package, root)
        parts = package.links(package.main, "worksheet")
        sheets = [
            (tab.get("name", ""), parts[value])
            for tab in root.findall("sheets/*")
            for key, value in tab.items()
            if key.endswith("}id") and value in parts and tab.get("state", "visible") == "visible"
        ]
        rows: _Rows = {}
        while sheets and not rows:
            name, part = sheets.pop(0)
            sheet = _Sheet(book, package, part)
            rows = sheet.visible_rows()
        others = [other for other, part in sheets if _has_cells(package, part)]
        if others:
            log.warning(f"{path}: reading the sheet {printable(name)}, and not {listed(others)}.")
        return _in_columns(path, rows, sheet.hidden_columns) if rows else iter(())


def _has_cells(package: Package, sheet: str) -> bool:
    return next(package.elements(sheet, "v", "is"), None) is not None


def _open_book(path: PathLike, package: Package, root: Element) -> _Book:
    strings = [
        _text_of(string)
        for part in package.links(package.main, "sharedStrings").values()
        for string in package.elements(part, "si")
    ]
    codes = {**BUILTIN_FORMATS, **_LOCAL_FORMATS}
    layouts: list[str | None] = []
    for part in package.links(package.main, "styles").values():
        styles = package.xml(part)
        for each in styles.findall("numFmts/*"):
            codes[int(each.attrib["numFmtId"])] = each.get("formatCode")
        layouts = [codes.get(int(each.get("numFmtId", 0))) for each in styles.findall("cellXfs/*")]
    settings = {key: value for child in root for key, value in child.items()}
    epoch = datetime(1904, 1, 1) if settings.get("date1904") in _TRUE else datetime(1899, 12, 30)
    is_uncalculated = settings.get("fullCalcOnLoad") in _TRUE
    return _Book(path, strings, [each or "General" for each in layouts], epoch, is_uncalculated)


class _Sheet:
    def __init__(self, book: _Book, package: Package, part: str) -> None:
        tables = package.links(part, "table").values()
        self._filters = [each for table in tables for each in package.elements(table, "autoFilter")]
        self._book = book
        self._rows: _Rows = {}
        self._merges: list[tuple[int, int, int, int]] = []
        self._hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self._uncalculated: list[tuple[int, int]] = []
        self._unclear: list[tuple[int, int]] = []  # numbers such as 1,500 and 1.234
        self._clear_columns: set[int] = set()  # in which some number shows the decimal mark
        row = 0
        for element in package.elements(part, "row", "col", "mergeCell", "autoFilter"):
            # A group that is folded up, like a filter, changes only the view.
            is_hidden = element.get("hidden") in _TRUE and element.get("outlineLevel", "0") == "0"
            if element.tag == "row":
                row = int(float(element.get("r", row + 1)))
                self._read_row(row, element)
                if is_hidden:
                    self._hidden_rows.add(row)
            elif element.tag == "col" and is_hidden:
                last = min(int(element.attrib["max"]), _LAST_COLUMN)
                self.hidden_columns.update(range(int(element.attrib["min"]), last + 1))
            elif element.tag == "mergeCell":
                self._merges.append(range_boundaries(element.attrib["ref"]))
            elif element.tag == "autoFilter":
                self._filters.append(element)

    def visible_rows(self) -> _Rows:
        for element in filter(len, self._filters):  # one with no conditions hides nothing
            _, top, _, bottom = range_boundaries(element.attrib["ref"])
            self._hidden_rows -= {row for row in self._hidden_rows if top <= row <= bottom}
        for row, column in self._uncalculated:
            if row not in self._hidden_rows and column not in self.hidden_columns:
                raise UserError(
                    f"{self._book.path}: the formula in {get_column_letter(column)}{row} has no "
                    "saved value. Open the workbook in a spreadsheet, recalculate it and save it."
                )
        for row, column in self._unclear:
            if column not in self._clear_columns:
                self._rows[row][column] = _with_one_reading(self._rows[row][column])
        self._merge()
        self._warn_of_hidden_cells()
        rows = {
            row: {at: text for at, text in cells.items() if at not in self.hidden_columns}
            for row, cells in sorted(self._rows.items())
            if row not in self._hidden_rows
        }
        return {row: cells for row, cells in rows.items() if any(map(str.strip, cells.values()))}

    def _read_row(self, row: int, element: Element) -> None:
        column = 0
        for cell in element:
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_index_from_string(letters) if letters else column + 1
            text = self._shown(cell, row, column) if len(cell) else ""
            if text:
                self._rows.setdefault(row, {})[column] = text

    def _shown(self, cell: Element, row: int, column: int) -> str:
        book = self._book
        parts = {part.tag: part for part in cell}
        value = (parts["v"].text or "") if "v" in parts else ""
        kind = cell.get("t", "n")
        style = int(cell.get("s") or 0)
        layout = book.layouts[style] if style < len(book.layouts) else "General"
        # XlsxWriter saves 0 for each formula, and asks the spreadsheet to work them all out.
        is_saved = (value or kind == "str") and not (value == "0" and book.is_uncalculated)
        if "f" in parts and not is_saved:
            self._uncalculated.append((row, column))
        if "is" in parts:
            text = _text_of(parts["is"])
        elif not value.strip():
            return ""
        elif kind == "n":
            text = shown_number(value.strip(), layout, book.epoch)
            if _TWO_READINGS.fullmatch(text):
                self._unclear.append((row, column))
            elif "." in text:
                self._clear_columns.add(column)
            return text
        elif kind == "b":
            return "TRUE" if value in _TRUE else "FALSE"
        elif kind == "d":
            return value.replace("T00:00:00", "").replace("T", " ")
        else:
            text = book.strings[int(value)] if kind == "s" else _decoded(value)
        if kind == "e" or text in ERRORS:
            return Shown(text, "")
        # A cell that is not formatted as text may have come from a CSV file, with its guard.
        return text if layout == "@" else shown_text(unguarded(text), layout)

    def _merge(self) -> None:
        """Each row of a merged cell has its text, in its first column."""
        numbers = sorted(self._rows)
        for left, top, right, bottom in self._merges:
            text = self._rows.get(top, {}).get(left, "")
            for row in numbers[bisect.bisect_left(numbers, top) : bisect.bisect(numbers, bottom)]:
                cells = {
                    at: each for at, each in self._rows[row].items() if not left <= at <= right
                }
                is_copied = row > top and not isinstance(text, Shown)
                self._rows[row] = {**cells, left: Merged(text) if is_copied else text}

    def _warn_of_hidden_cells(self) -> None:
        filled = {column for cells in self._rows.values() for column in cells}
        columns = list(map(get_column_letter, sorted(self.hidden_columns & filled)))
        rows = list(map(str, sorted(self._hidden_rows & self._rows.keys())))
        for names, noun in [(columns, "hidden column"), (rows, "hidden row")]:
            if names:
                left_out = counted(len(names), noun)
                log.warning(f"{self._book.path}: left out {left_out}: {listed(names)}")


def _with_one_reading(number: str) -> Shown:
    """In a CSV file 1,500 and 1.234 can each be read two ways, but a workbook knows which."""
    if "," in number:
        return Shown(number, number.replace(",", ""))
    if re.fullmatch(r"-?\d+\.\d+[1-9]", number):
        return Shown(number, float(number))
    return Shown(number, _TWO_READINGS.sub(r"\1\2\g<3>0\4", number))


def _in_columns(path: PathLike, rows: _Rows, hidden: set[int]) -> Iterator[tuple[int, list[str]]]:
    """Each row ends at its last filled cell."""
    filled = {at for cells in rows.values() for at, text in cells.items() if text.strip()}
    # The empty columns among the first keep their places, because --columns may count them.
    near = range(1, max((at for at in filled if at <= 26), default=0))
    columns = sorted(filled.union(near) - hidden)
    places = {column: place for place, column in enumerate(columns)}
    widths = [1 + max(places.get(at, 0) for at in cells) for cells in rows.values()]
    if sum(widths) > MAX_CELLS:
        raise UserError(f"{path} is over the limit of {MAX_CELLS:,} cells. Split it.")
    return (
        (row, [cells.get(column, "") for column in columns[:width]])
        for (row, cells), width in zip(rows.items(), widths)
    )


def _text_of(string: Element) -> str:
    """A string's runs, without the phonetic guides of Japanese."""
    runs = (run for run in string if run.tag != "rPh")
    return _decoded("".join(t.text or "" for run in runs for t in run.iter("t")))


def _decoded(text: str) -> str:
    if "_x" in text:  # which may spell the two halves of an emoji
        text = unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
