"""Writes rows as an Excel workbook in which every cell is text.

It writes the XML itself. openpyxl cuts a long text short, refuses control characters, and stamps
the file with the time, so that the same rows would not give the same file.
"""

from __future__ import annotations

import html
import re
import zipfile
from typing import IO, Iterable

from openpyxl.utils import get_column_letter

from skipthought.base.errors import UserError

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


def write_workbook(stream: IO[bytes], rows: Iterable[list[str]], width: int) -> None:
    """Its columns are formatted as text too, so a label such as 007 stays as it is typed."""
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
