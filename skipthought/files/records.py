"""Rows of a table or of JSON lines, read as a stream."""

from __future__ import annotations

import csv
import itertools
import json
import re
from functools import lru_cache
from typing import Any, Dict, Iterable, Iterator, NamedTuple, Sequence, Tuple

from skipthought.files.formats import table_format
from skipthought.files.reading import MAX_LINE_CHARACTERS, PathLike, read_lines
from skipthought.system.console import listed
from skipthought.system.errors import UserError

DELIMITERS = "\t;,"
_NO_DELIMITER = "\x1f"  # for a table of one column, whose texts may hold bare commas
_USUAL_ID_FIELDS = ("_id", "id")
_QUOTED_CELLS = re.compile(r'"[^"\t]*"\t"')
_JSON = json.JSONDecoder(strict=False)  # which allows a bare tab in a string
HEADER_LINES = 20  # titles and notes may stand above the header
_ROWS_TO_FIND_A_FIELD = 1000

Line = Tuple[int, str]  # with its number
Record = Tuple[int, Dict[str, Any]]  # its first line's number, and its values by `field_key`


class NotATable(UserError):
    """The file does not have the layout or the fields that were asked for."""


class Fields(NamedTuple):
    """Which fields to read, and how the user chooses them and the encoding."""

    texts: Sequence[str]
    option: str | None  # None if their names are fixed
    encoding: str = "utf-8"
    encoding_option: str = "--encoding"


@lru_cache(maxsize=1024)
def field_key(name: str) -> str:
    return name.strip().casefold()


def read_records(path: PathLike, fields: Fields, format: str | None = None) -> Iterator[Record]:
    """Without `format`, the suffix decides or, failing that, the first character."""
    lines: Iterator[Line] = enumerate(read_lines(path, fields.encoding, fields.encoding_option), 1)
    head = list(itertools.islice(lines, HEADER_LINES))
    looks_like_json = "".join(line for _, line in head).lstrip().startswith("{")
    lines = itertools.chain(head, lines)
    format = format or table_format(path)
    if format == "jsonl" or (format is None and looks_like_json):
        return _json_records(path, lines, fields)
    return _table_records(path, head, lines, fields)


def text_of(path: PathLike, record: Record, fields: Fields) -> str:
    """The fields' texts, each as a paragraph. It is empty if the row has none."""
    number, values = record
    parts = []
    for name in fields.texts:
        value = values.get(field_key(name))
        if isinstance(value, str):
            parts.append(value.strip())
            continue
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, (dict, list)):
                raise UserError(f"{path}, line {number}: {name!r} holds more than plain text.")
            if item is not None and item == item:  # pandas writes NaN for a missing text
                parts.append(str(item).strip())
    return "\n\n".join(filter(None, parts))


def record_id(path: PathLike, record: Record, field: str | None = None) -> str | None:
    """The value of that field or, without one, of _id or id."""
    for name in [field] if field else _USUAL_ID_FIELDS:
        value = record[1].get(field_key(name))
        if value is None:
            continue
        if isinstance(value, dict) and len(value) == 1 and next(iter(value)).startswith("$"):
            (value,) = value.values()  # MongoDB writes {"$oid": …} or {"$numberLong": …}
        if isinstance(value, (dict, list)) or value != value:
            raise UserError(
                f"{path}, line {record[0]}: {name!r} holds {json.dumps(value):.60}, which "
                "cannot be an id. Give each row a text or a number there, or name another field."
            )
        if isinstance(value, float) and value.is_integer():  # pandas writes 3 as 3.0 beside gaps
            value = int(value)
        if value is not None and str(value).strip():
            return str(value).strip()
    return None


def _json_records(path: PathLike, lines: Iterable[Line], fields: Fields) -> Iterator[Record]:
    names: dict[str, str] = {}
    rows = enumerate(((number, line) for number, line in lines if line.strip()), 1)
    for count, (number, line) in rows:
        try:
            record = _JSON.decode(line.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise (NotATable if count == 1 else UserError)(
                f"{path}, line {number}: expected one JSON object on the line, "
                f'such as {{"{fields.texts[0]}": "…"}}.'
            )
        keys = list(map(field_key, record))
        names.update(zip(keys, record))
        if count == _ROWS_TO_FIND_A_FIELD and _missing(fields, names) == list(fields.texts):
            break
        yield number, dict(zip(keys, record.values()))
    if names and _missing(fields, names):
        raise _no_such_field(path, fields, list(names.values()), "keys")


def _table_records(
    path: PathLike, head: list[Line], lines: Iterator[Line], fields: Fields
) -> Iterator[Record]:
    if not any(line.strip() for _, line in head):
        return
    header_line, delimiter, header = _find_header(path, head, fields)
    names = list(map(field_key, header))
    rows = table_rows(path, itertools.islice(lines, header_line, None), delimiter, len(names))
    for number, cells in rows:
        is_header = cells == header and len(header) > 1  # joined files repeat it
        yield number, {} if is_header else dict(zip(names, cells))


def table_rows(
    path: PathLike, lines: Iterable[Line], delimiter: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number and its cells. A quoted cell may hold line breaks."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    for number, cells in _split_rows(path, lines, delimiter, width):
        if any(map(str.strip, cells[width:])):
            raise UserError(
                f"{path}, line {number}: {len(cells)} cells, where the table has {width} columns. "
                "Put quotes round a text that holds the separator."
            )
        yield number, cells


def _split_rows(
    path: PathLike, lines: Iterable[Line], delimiter: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    is_quoted = False  # whether its writer puts quotes round every cell
    current, ahead = itertools.tee(lines)
    next(ahead, None)
    pairs = itertools.zip_longest(current, ahead, fillvalue=(0, ""))  # each line with the next
    for (number, line), (_, following) in pairs:
        if not line.strip():
            if width == 1:  # then a blank line is a row, whose one cell is blank
                yield number, [""]
            continue
        is_quoted = is_quoted or (delimiter == "\t" and bool(_QUOTED_CELLS.match(line)))
        # A script that writes tabs leaves its quotes bare. Then each line is a whole row.
        has_all_tabs = delimiter == "\t" and line.count("\t") == width - 1
        next_is_a_row = following.count("\t") == width - 1 or not following
        has_bare_quote = line.count('"') % 2 and not is_quoted
        if has_all_tabs and has_bare_quote and next_is_a_row and (following or line[0] == '"'):
            yield number, line.split("\t")
            continue
        more = (f"{text}\n" for (_, text), _ in pairs)
        reader = _reader(itertools.chain([f"{line}\n"], more), delimiter)
        try:
            yield number, next(reader)
        except csv.Error:
            if not has_all_tabs or reader.line_num > 1:
                raise UserError(
                    f"{path}, line {number}: a quote is not closed, or text follows it. Double "
                    "any quote inside a quoted cell."
                ) from None
            yield number, line.split("\t")


def _find_header(path: PathLike, head: list[Line], fields: Fields) -> tuple[int, str, list[str]]:
    """Its line number, the delimiter, and its cells."""
    rows = [(number, mark, line_cells(line, mark)) for number, line in head for mark in DELIMITERS]
    matches = [row for row in rows if not _missing(fields, list(map(field_key, row[2])))]
    if not matches:
        widest = max((cells for _, _, cells in rows[: 2 * len(DELIMITERS)]), key=len)
        raise _no_such_field(path, fields, widest, "columns")
    number, delimiter, header = min(matches, key=lambda row: (row[0], -len(row[2])))
    return number, delimiter if len(header) > 1 else _NO_DELIMITER, header


def line_cells(line: str, delimiter: str) -> list[str]:
    """Of one line by itself, whatever is wrong with its quotes."""
    return next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)


def _missing(fields: Fields, keys: Iterable[str]) -> list[str]:
    present = set(keys)
    return [name for name in fields.texts if field_key(name) not in present]


def _no_such_field(path: PathLike, fields: Fields, names: list[str], kind: str) -> NotATable:
    missing = _missing(fields, map(field_key, names)) or fields.texts
    advice = f"Choose among them with {fields.option}"
    if not fields.option:
        advice = f"It needs {' and '.join(fields.texts)}"
    return NotATable(
        f"{path} has no text under {missing[0]!r}. The {kind} are {listed(names, 20)}. {advice}."
    )
