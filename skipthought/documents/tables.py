"""The rows of a CSV or a JSONL table, read as a stream."""

from __future__ import annotations

import csv
import itertools
import json
import re
from typing import Any, Iterable, Iterator, NamedTuple, Tuple

from skipthought.documents.document import Cells, Header, NotATable, Reading, field_key, fields_of
from skipthought.documents.formats import table_format
from skipthought.documents.workbooks import read_workbook
from skipthought.files.reading import MAX_LINE_CHARACTERS, PathLike, read_lines
from skipthought.system.console import listed
from skipthought.system.errors import UserError

DELIMITERS = "\t;,"
_NO_DELIMITER = "\x1f"  # for a table of one column, whose texts may hold bare commas
_QUOTED_CELLS = re.compile(r'"[^"\t]*"\t"')
_OPEN_NAME = re.compile(r'(?:^|[\t;,])"[^"\t;,]{1,60}$')
_CLOSED_NAME = re.compile(r'[^"\t;,]{0,60}"(?:[\t;,]|$)')
_JSON = json.JSONDecoder(strict=False)  # which allows a bare tab in a string
HEADER_LINES = 20  # titles and notes may stand above the header
_ROWS_TO_FIND_A_FIELD = 1000

Line = Tuple[int, str]  # with its number


class Record(NamedTuple):
    line: int  # its first
    fields: dict[str, Any]
    cells: Cells


def read_records(path: PathLike, reading: Reading, format: str) -> Iterator[Record]:
    """`format` is csv, xlsx or jsonl, or else the first character decides."""
    texts = table_lines(path, reading._replace(format=format))
    lines: Iterator[Line] = enumerate(texts, 1)
    head = list(itertools.islice(lines, HEADER_LINES))
    start = "".join(line for _, line in head).lstrip()
    lines = itertools.chain(head, lines)
    if format == "jsonl" or (format == "table" and start.startswith("{")):
        return _json_records(path, lines, reading)
    if not start:
        return iter(())
    return _csv_records(path, lines, reading.header or _find_header(path, head, reading))


def table_lines(path: PathLike, reading: Reading) -> Iterator[str]:
    if (reading.format or table_format(path)) == "xlsx":
        return read_workbook(path)
    return read_lines(path, reading.encoding, reading.encoding_option)


def check_fields(source: object, reading: Reading, names: Iterable[str], kind: str) -> None:
    """`names` are all the columns or keys that a table has."""
    missing = _missing(reading, names)
    if missing:
        advice = f"Choose among them with {reading.text_option}"
        if not reading.text_option:
            advice = f"It needs {' and '.join(reading.text_field)}"
        raise NotATable(
            f"{source} has no text under {missing[0]!r}. The {kind} are "
            f"{listed(list(names), 20)}. {advice}."
        )


def _json_records(path: PathLike, lines: Iterable[Line], reading: Reading) -> Iterator[Record]:
    names: dict[str, str] = {}
    rows = enumerate(((number, line) for number, line in lines if line.strip()), 1)
    for count, (number, line) in rows:
        try:
            record = _JSON.decode(line.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            kind = NotATable if count == 1 else UserError
            raise kind(
                f'{path}, line {number}: expected one JSON object on the line, as {{"text": "…"}}.'
            )
        keys = list(map(field_key, record))
        names.update(zip(keys, record))
        if count == _ROWS_TO_FIND_A_FIELD and _missing(reading, names) == list(reading.text_field):
            check_fields(path, reading, names.values(), "keys")
        yield Record(number, dict(zip(keys, record.values())), list(record.items()))
    if names:
        check_fields(path, reading, names.values(), "keys")


def _csv_records(path: PathLike, lines: Iterator[Line], header: Header) -> Iterator[Record]:
    """A quoted cell may hold line breaks."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    width = len(header.keys)
    below = itertools.islice(lines, header.line, None)
    for number, cells in _split_rows(path, below, header.delimiter, width):
        if any(map(str.strip, cells[width:])):
            raise UserError(
                f"{path}, line {number}: {len(cells)} cells, where the table has {width} columns. "
                "Put quotes round a text that holds the separator."
            )
        is_header = cells == header.cells and width > 1  # joined files repeat it
        values = [] if is_header else cells
        fields = fields_of(list(zip(header.keys, values)))
        yield Record(number, fields, list(zip(header.cells, values)))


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
        rest = itertools.chain([f"{line}\n"], more)
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            yield number, next(reader)
        except csv.Error:
            if not has_all_tabs or reader.line_num > 1:
                raise UserError(
                    f"{path}, line {number}: a quote is not closed, or text follows it. Double "
                    "any quote inside a quoted cell."
                ) from None
            yield number, line.split("\t")


def _find_header(path: PathLike, head: list[Line], reading: Reading) -> Header:
    headers = possible_headers(head)
    matches = [header for header in headers if not _missing(reading, header.keys)]
    if not matches:
        widest = max((header.cells for header in headers[: 2 * len(DELIMITERS)]), key=len)
        check_fields(path, reading, widest, "columns")
    header = min(matches, key=lambda header: (header.line, -len(header.keys)))
    return header if len(header.keys) > 1 else header._replace(delimiter=_NO_DELIMITER)


def _missing(reading: Reading, names: Iterable[str]) -> list[str]:
    present = set(map(field_key, names))
    return [name for name in reading.text_field if field_key(name) not in present]


def possible_headers(lines: Iterable[Line]) -> list[Header]:
    """Each line, cut at each delimiter, whatever is wrong with its quotes."""
    headers = []
    for (number, line), mark in itertools.product(_with_wrapped_names_joined(lines), DELIMITERS):
        cells = next(csv.reader([line[:100_000]], delimiter=mark, skipinitialspace=True), [])
        headers.append(Header(number, mark, list(map(field_key, cells)), cells))
    return headers


def _with_wrapped_names_joined(lines: Iterable[Line]) -> list[Line]:
    """A spreadsheet writes a heading of two lines in quotes. It then ends on the later line."""
    joined: list[Line] = []
    for number, line in lines:
        if joined and _OPEN_NAME.search(joined[-1][1][-200:]) and _CLOSED_NAME.match(line):
            line = f"{joined.pop()[1]} {line}"
        joined.append((number, line))
    return joined
