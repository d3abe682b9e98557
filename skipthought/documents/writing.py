"""Writes rows as a CSV, TSV, Excel or JSONL table."""

from __future__ import annotations

import codecs
import html
import itertools
import json
import re
import zipfile
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Iterable, Iterator

from skipthought.base.errors import UserError
from skipthought.base.writing import atomic_file
from skipthought.documents.document import Cells, field_key
from skipthought.text.formulas import guarded

# A spreadsheet may cut at any of the delimiters, whichever the file has.
_NEEDS_QUOTES = re.compile('[\t;,"\r\n]|^[\\s\ufeff]')
# Excel's limits.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767

# What XML cannot hold is written as _x001B_, and so is the _ of a text that looks like that.
_TO_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
        f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_TYPE}.worksheet+xml"/>'
        f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>'
    ),
    "_rels/.rels": (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_LINKS}/officeDocument" Target="xl/workbook.xml"/>'
        "</Relationships>"
    ),
    "xl/_rels/workbook.xml.rels": (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_LINKS}/worksheet" Target="worksheets/sheet1.xml"/>'
        f'<Relationship Id="rId2" Type="{_LINKS}/styles" Target="styles.xml"/></Relationships>'
    ),
    "xl/workbook.xml": (
        f'<workbook {_MAIN} xmlns:r="{_LINKS}">'
        '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>'
    ),
    # Style 1 has the number format 49, which is text.
    "xl/styles.xml": (
        f'<styleSheet {_MAIN}><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font>'
        '</fonts><fills count="2"><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills>'
        '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
        '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'
        '</cellStyleXfs><cellXfs count="2">'
        '<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>'
        '<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>'
        '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/>'
        "</cellStyles></styleSheet>"
    ),
}


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx", ".jsonl"):
        raise UserError(
            f"--output should end in .csv, .tsv, .xlsx or .jsonl, and {path.name} does not."
        )


def write_table(
    path: Path, rows: Iterable[Cells], last_columns: Iterable[str] = (), delimiter: str = ","
) -> None:
    """The table has every column that any row has. `delimiter` is for a .csv file."""
    check_table_name(path)
    suffix = path.suffix.lower()
    with atomic_file(path) as stream:
        if suffix == ".jsonl":
            for cells in rows:
                stream.write(f"{_as_json(_by_name(cells))}\n".encode("utf-8", "backslashreplace"))
            return
        table = _in_columns(rows, last_columns)
        header = next(table)
        table = itertools.chain([header], table)
        if suffix == ".xlsx":
            write_workbook(stream, table, len(header))
        else:
            _write_csv(stream, table, "\t" if suffix == ".tsv" else delimiter)


def making_way(cells: Cells, name: str) -> Cells:
    """The user's cells, so that a column `name` can be added: theirs becomes `input_name`."""
    taken = {field_key(column) for column, _ in cells}
    moved = set()
    while name in taken:
        moved.add(name)
        name = f"input_{name}"
    return [(f"input_{each}" if field_key(each) in moved else each, x) for each, x in cells]


def _by_name(cells: Cells) -> dict[str, Any]:
    """The values of a repeated column become a list."""
    values: dict[str, list[Any]] = {}
    for name, value in cells:
        values.setdefault(name, []).append(value)
    return {name: each if len(each) > 1 else each[0] for name, each in values.items()}


def _in_columns(rows: Iterable[Cells], last: Iterable[str]) -> Iterator[list[str]]:
    """The header, and then the rows. They wait in a file, since the last may add a column."""
    # By a column's name, and its number among its namesakes.
    places: dict[tuple[str, int], int] = {}
    with TemporaryFile("w+", encoding="utf-8") as waiting:
        for cells in rows:
            seen: dict[str, int] = {}
            placed = []
            for name, value in cells:
                seen[name] = seen.get(name, 0) + 1
                placed.append((places.setdefault((name, seen[name]), len(places)), _as_text(value)))
            waiting.write(f"{json.dumps(placed)}\n")
        waiting.seek(0)
        for name in last:
            places[name, 1] = places.pop((name, 1), -1)
        yield [name for name, _ in places]
        for line in waiting:
            row = dict(json.loads(line))
            yield [row.get(place, "") for place in places.values()]


def _write_csv(stream: IO[bytes], rows: Iterable[list[str]], delimiter: str) -> None:
    stream.write(codecs.BOM_UTF8)  # without which Excel takes it for the system's code page
    for row in rows:
        # Between tabs, a lone quoted cell with a line break looks like rows with bare quotes.
        has_breaks = delimiter == "\t" and any("\n" in text or "\r" in text for text in row)
        cells = [
            _quoted(text) if has_breaks or _NEEDS_QUOTES.search(text) else text
            for text in map(guarded, row)
        ]
        stream.write(f"{delimiter.join(cells)}\r\n".encode("utf-8", "replace"))


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return _as_json(value) if isinstance(value, (list, tuple, dict, bool)) else str(value)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def write_workbook(stream: IO[bytes], rows: Iterable[list[str]], width: int) -> None:
    """Every cell and column is formatted as text, so a label such as 007 stays as it is typed.

    It writes the XML itself. openpyxl cuts a long text short, refuses control characters, and
    stamps the file with the time, so that the same rows would not give the same file.
    """
    from openpyxl.utils import get_column_letter  # slow to import

    if width > MAX_COLUMNS:
        raise _over_the_limit(f"{MAX_COLUMNS:,} columns")
    letters = [get_column_letter(column + 1) for column in range(width)]
    columns = f'<cols><col min="1" max="{width or 1}" width="24" style="1" customWidth="1"/></cols>'
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in _PARTS.items():
            archive.writestr(_undated(name), _DECLARATION + content)
        with archive.open(_undated("xl/worksheets/sheet1.xml"), "w") as sheet:
            sheet.write(f"{_DECLARATION}<worksheet {_MAIN}>{columns}<sheetData>".encode())
            for number, row in enumerate(rows, 1):
                if number > MAX_ROWS:
                    raise _over_the_limit(f"{MAX_ROWS:,} rows")
                cells = "".join(_cell(f"{at}{number}", text) for at, text in zip(letters, row))
                sheet.write(f'<row r="{number}">{cells}</row>'.encode())
            sheet.write(b"</sheetData></worksheet>")


def _cell(place: str, text: str) -> str:
    if not text:
        return f'<c r="{place}" s="1"/>'
    if len(text.encode("utf-16-le", "replace")) > 2 * MAX_CELL_CHARACTERS:
        raise _over_the_limit(f"{MAX_CELL_CHARACTERS:,} characters in a cell, at {place}")
    text = _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", html.escape(text, quote=False))
    return f'<c r="{place}" s="1" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def _undated(name: str) -> zipfile.ZipInfo:
    part = zipfile.ZipInfo(name)
    part.compress_type = zipfile.ZIP_DEFLATED
    return part


def _over_the_limit(limit: str) -> UserError:
    return UserError(f"The table is over Excel's limit of {limit}. Write it as .csv.")
