"""Tells a table's header from the titles above it, and from the rows below it."""

from __future__ import annotations

import csv
import io
import itertools
import re
from typing import Iterable, Sequence, Tuple

from skipthought.documents.document import PLAIN_NUMBER, Header, field_key
from skipthought.text.formulas import unguarded

DELIMITERS = "\t;,"
HEADER_LINES = 100  # titles and notes may stand above the header
_USUAL_NAMES = {"id", "text", "title", "label", "category"}
_OPEN_CELL = re.compile(r'(?:^|[\t;,])"(?:[^"\t]|"")+$')
_CLOSED_CELL = re.compile(r'(?:[^"\t]|"")*"(?:[\t;,]|$)')
_MOST_WRAPPED_LINES = 10
_MOST_CHARACTERS = 100_000  # of a line, which is under the csv module's limit
_EXCELS_HINT = re.compile(r'"?sep=', re.IGNORECASE)

Line = Tuple[int, str]  # with its number


def possible_headers(lines: Iterable[Line]) -> list[Header]:
    """Each line, cut at each delimiter, whatever is wrong with its quotes."""
    headers = []
    for (number, line), mark in itertools.product(_with_wrapped_cells_joined(lines), DELIMITERS):
        if _EXCELS_HINT.match(line):
            continue
        reader = csv.reader(io.StringIO(line), delimiter=mark, skipinitialspace=True)
        cells = list(map(unguarded, next(reader, [])))
        is_spaced = 0 < line.count(f"{mark} ") >= sum(map(bool, cells)) - 1
        keys = list(map(field_key, cells))
        headers.append(Header(number, mark, keys, cells, is_spaced, line.count("\n") + 1))
    return headers


def as_header(line: int, cells: list[str]) -> Header:
    return Header(line, ",", list(map(field_key, cells)), list(map(str, cells)))


def filled_cells(row: Header) -> int:
    """The first counts even if it is blank, as it is in the header of a data frame's index."""
    return 1 + sum(map(bool, row.keys[1:])) if any(row.keys) else 0


def header_among(matches: list[Header], rows: list[Header], names: Sequence[str]) -> Header | None:
    """`matches` are those of the first `rows` that hold the `names` of the columns to read."""
    known = _USUAL_NAMES.union(map(field_key, names))
    ordered = sorted(matches, key=lambda row: (row.line, -len(row.keys)))
    headers = (row for row in ordered if not _is_inside_a_table(row, rows, known))
    first = next(headers, None)
    if not first or filled_cells(first) > 1:
        return first
    # A title may be the very name of a column.
    widths = {(row.line - 1, row.delimiter): len(row.keys) for row in rows}
    for row in headers:
        has_rows = widths.get((row.line, row.delimiter), 0) > 1
        if filled_cells(row) > 1 and has_rows and not row.is_spaced:
            return row
    return first


def is_another_header(cells: list[str], names: set[str]) -> bool:
    """Whether most of a row's cells are among the `names` of the header's columns."""
    if len(cells) == 1:  # perhaps it has another delimiter
        cells = re.split(f"[{DELIMITERS}](?! )", cells[0][:10_000].replace('"', ""))
    found = names.intersection(map(str.casefold, map(str.strip, cells)))
    if len(found) < 2:
        return False
    keys = set(map(field_key, cells)) - {""}
    return len(keys & names) >= min(len(keys) / 2, len(names)) and not _has_number(keys - names)


def _is_inside_a_table(row: Header, rows: list[Header], known: set[str]) -> bool:
    """A title or a note has fewer cells than the header. A line with as many began the table."""
    above = [each for each in rows if each.line < row.line and any(each.keys)]
    size = filled_cells(row)
    if not above or (size > 1 and known.issuperset(filter(None, row.keys))):
        return False
    is_set_apart = above[-1].line < row.line - row.height
    sizes = {each.delimiter: filled_cells(each) for each in rows if each.line == row.line}
    cut = [
        each
        for each in above
        if filled_cells(each) > 1
        and (sizes[each.delimiter] > 1 or size == 1)
        and (row.is_spaced or not each.is_spaced)
    ]
    if size == 1:
        return bool(cut) or not (is_set_apart or above[0].line == above[-1].line)
    # Notes such as `Author,Ann` are cut too, but share no value with a column under them.
    below = (each for each in rows if each.line >= row.line and each.delimiter == row.delimiter)
    values = {cell for each in below for cell in enumerate(each.keys) if cell[1]}
    is_like_a_row = _has_number(row.keys) or any(values & set(enumerate(x.keys)) for x in cut)
    if any(filled_cells(each) >= sizes[each.delimiter] for each in cut):
        return is_like_a_row or row.is_spaced or not is_set_apart
    return is_like_a_row and len(cut) > 1 and not is_set_apart  # with a note beside the table


def _has_number(cells: Iterable[str]) -> bool:
    return any(map(PLAIN_NUMBER.fullmatch, cells))


def _with_wrapped_cells_joined(lines: Iterable[Line]) -> list[Line]:
    """A spreadsheet writes a heading of several lines in quotes. It then ends on the last."""
    joined: list[Line] = []
    for number, whole in lines:
        line = whole[:_MOST_CHARACTERS]
        if _CLOSED_CELL.match(line):
            for start in reversed(range(len(joined))[-_MOST_WRAPPED_LINES:]):
                above = "\n".join(text for _, text in joined[start:])
                if above.count('"') % 2:
                    if _OPEN_CELL.search(above[-1000:]):
                        line = f"{above}\n{line}"[:_MOST_CHARACTERS]
                        del joined[start:]
                    break
        joined.append((number, line))
    return joined
