"""Writes rows as a CSV, TSV, Excel or JSONL table."""

from __future__ import annotations

import codecs
import itertools
import json
import re
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Iterable, Iterator

from skipthought.base.errors import UserError
from skipthought.base.writing import atomic_file
from skipthought.documents.document import Cells, field_key
from skipthought.documents.formulas import guarded

# A spreadsheet may cut at any of the delimiters, whichever the file has.
_NEEDS_QUOTES = re.compile('[\t;,"\r\n]|^[\\s\ufeff]')


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx", ".jsonl"):
        raise UserError(
            f"--output should end in .csv, .tsv, .xlsx or .jsonl, and {path.name} does not."
        )


def write_table(
    path: Path, rows: Iterable[Cells], last_columns: Iterable[str] = (), delimiter: str = ","
) -> None:
    """It has every column that any row has. `delimiter` is for a .csv file."""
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
            from skipthought.documents.workbook_writing import write_workbook  # slow to import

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
