"""The table in an Excel workbook."""

from __future__ import annotations

import csv
import io
import itertools
import re
from typing import Any, Iterator

from skipthought.documents.whole_files import checked_archive, file_content
from skipthought.files.reading import PathLike
from skipthought.system.console import listed, log, printable


def read_workbook(path: PathLike) -> Iterator[str]:
    """An Excel file's first sheet that has any cells, as the lines of a CSV file."""
    from openpyxl import load_workbook

    with file_content(path, "workbook") as content:
        workbook = load_workbook(checked_archive(path, content), read_only=True, data_only=True)
        sheets = {}
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # some programs write a size that is too small
            if any(cell is not None for row in sheet.values for cell in row):
                sheets[sheet.title] = sheet
        table = io.StringIO(newline=None)
        for sheet in itertools.islice(sheets.values(), 1):
            rows = [list(map(_as_shown, row)) for row in sheet.rows]
            width = max(map(len, rows))
            padded = (row + [None] * (width - len(row)) for row in rows)
            csv.writer(table, quoting=csv.QUOTE_ALL).writerows(padded)
    if len(sheets) > 1:
        first, *others = sheets
        log.warning(f"{path}: reading the sheet {printable(first)}, and not {listed(others)}.")
    return iter(table.getvalue().split("\n")[:-1])


def _as_shown(cell: Any) -> Any:
    """A number keeps its percent sign or its leading zeros, and cannot be read two ways."""
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return value
    layout = cell.number_format or ""
    if layout.endswith("%"):
        return f"{_unmistakable(round(100 * value, 10))}%"
    if isinstance(value, int) and set(layout) == {"0"}:
        return str(value).zfill(len(layout))
    return _unmistakable(value)


def _unmistakable(number: float) -> str:
    """1.234 could be over a thousand, and 1.2340 could not."""
    text = str(number)
    return f"{text}0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else re.sub(r"\.0$", "", text)
