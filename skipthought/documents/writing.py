"""Writes rows as a CSV, TSV or JSONL table."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Iterable

from skipthought.documents.document import PLAIN_NUMBER, Cells
from skipthought.files.writing import atomic_file
from skipthought.system.errors import UserError

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
# What a spreadsheet would run, perhaps behind the apostrophes that already keep it from that.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")


def escaped(text: str) -> str:
    """An apostrophe before a cell tells a spreadsheet that it is text, and no formula."""
    return f"'{text}" if _FORMULA.match(text) and not PLAIN_NUMBER.fullmatch(text) else text


def unescaped(text: str) -> str:
    return text.lstrip("'") if _FORMULA.match(text) else text


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (*_DELIMITERS, ".jsonl"):
        raise UserError(f"--output should end in .csv, .tsv or .jsonl, and {path.name} does not.")


def write_table(path: Path, rows: Iterable[Cells], last_columns: Iterable[str] = ()) -> None:
    """It has every column that any row has."""
    check_table_name(path)
    with atomic_file(path) as stream:
        if path.suffix.lower() in _DELIMITERS:
            _write_csv(stream, rows, _DELIMITERS[path.suffix.lower()], list(last_columns))
            return
        for cells in rows:
            stream.write(f"{_as_json(_by_name(cells))}\n".encode("utf-8", "backslashreplace"))


def _by_name(cells: Cells) -> dict[str, Any]:
    """The values of a repeated column become a list."""
    values: dict[str, list[Any]] = {}
    for name, value in cells:
        values.setdefault(name, []).append(value)
    return {name: each if len(each) > 1 else each[0] for name, each in values.items()}


def _write_csv(stream: IO[bytes], rows: Iterable[Cells], delimiter: str, last: list[str]) -> None:
    """The rows wait in a file, because only the last of them completes the header."""
    # By a column's name, and its number among its namesakes.
    places: dict[tuple[str, int], int] = {}
    with TemporaryFile("w+", encoding="utf-8") as waiting:
        for cells in rows:
            seen: Counter[str] = Counter()
            placed = []
            for name, value in cells:
                seen[name] += 1
                placed.append((places.setdefault((name, seen[name]), len(places)), _as_cell(value)))
            waiting.write(f"{json.dumps(placed)}\n")
        waiting.seek(0)
        for name in last:
            places[name, 1] = places.pop((name, 1), -1)
        text = io.TextIOWrapper(stream, "utf-8", "replace", newline="")
        writer = csv.writer(text, delimiter=delimiter)
        writer.writerow(escaped(name) for name, _ in places)
        for line in waiting:
            row = dict(json.loads(line))
            writer.writerow(row.get(place, "") for place in places.values())
        text.detach()


def _as_cell(value: Any) -> str:
    if value is None:
        return ""
    return escaped(_as_json(value) if isinstance(value, (list, tuple, dict, bool)) else str(value))


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
