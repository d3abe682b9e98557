"""The table in an Excel workbook."""

from __future__ import annotations

import csv
import io
import itertools
from typing import Iterator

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
            csv.writer(table, quoting=csv.QUOTE_ALL).writerows(sheet.values)
    if len(sheets) > 1:
        first, *others = sheets
        log.warning(f"{path}: reading the sheet {printable(first)}, and not {listed(others)}.")
    return iter(table.getvalue().split("\n")[:-1])
