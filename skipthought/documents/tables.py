"""The rows of a CSV, Excel or JSONL table, read as a stream, and each row as a document."""

from __future__ import annotations

import csv
import itertools
import json
import re
from pathlib import Path
from typing import Any, Iterable, Iterator, List, Mapping, NamedTuple, Tuple

from skipthought.base.console import listed
from skipthought.base.errors import UserError
from skipthought.base.reading import MAX_LINE_CHARACTERS, PathLike, read_lines
from skipthought.documents.document import (
    Block,
    Cells,
    Document,
    Header,
    Merged,
    NoId,
    NotATable,
    Reading,
    Shown,
    field_key,
    fields_of,
    is_missing,
    one_line,
    place_of,
    text_in,
)
from skipthought.documents.files import table_format
from skipthought.documents.headers import (
    HEADER_LINES,
    Line,
    as_header,
    filled_cells,
    header_among,
    is_another_header,
    possible_headers,
)
from skipthought.documents.labels import labels_in
from skipthought.text.formulas import unguarded
from skipthought.text.paragraphs import paragraphs

_NO_DELIMITER = "\x1f"  # for a table of one column, whose texts may hold bare commas
_QUOTED_CELLS = re.compile(r'"(?:[^"\t]|"")*"\t"')
_JSON = json.JSONDecoder(strict=False)  # which allows a bare tab in a string
_ROWS_TO_FIND_A_FIELD = 1000
_MISREAD_MARK = "\ufeff".encode().decode("cp1252")
_MOST_PADDED = 1000  # columns. In a wider table, the empty cells that end a row are left off

_Row = Tuple[int, List[str]]  # with the number of its first line
_USUAL_ID_FIELDS = ("_id", "id")
_NOT_A_NUMBER = ("NaN", "nan", "<NA>")  # as programs write a missing value in a table


class Record(NamedTuple):
    line: int  # its first
    fields: dict[str, Any]
    cells: Cells
    delimiter: str = ","


def read_records(path: PathLike, reading: Reading, format: str) -> Iterator[Record]:
    """`format` is csv, xlsx or jsonl, or else the first character decides."""
    if format == "xlsx":
        return _workbook_records(path, reading)
    lines: Iterator[Line] = enumerate(
        read_lines(path, reading.encoding, reading.encoding_option), 1
    )
    head = list(itertools.islice(lines, HEADER_LINES))
    start = "".join(line for _, line in head).lstrip()
    lines = itertools.chain(head, lines)
    if format == "jsonl" or (format == "table" and start.startswith("{")):
        return _json_records(path, lines, reading)
    if not start:
        return iter(())
    return _csv_records(
        path, lines, reading.header or _header(path, possible_headers(head), reading)
    )


def first_rows(path: PathLike, encoding: str, count: int) -> list[Header]:
    """The first rows of a CSV file or a workbook, each as a possible header."""
    if table_format(path) == "xlsx":
        return [as_header(*row) for row in itertools.islice(_read_workbook(path), count)]
    return possible_headers(enumerate(itertools.islice(read_lines(path, encoding), count), 1))


def check_fields(source: object, reading: Reading, names: Iterable[str], kind: str) -> None:
    """`names` are all the columns or keys that a table has."""
    if _missing(reading, names):
        raise _no_text(source, reading, list(names), kind)


def _no_text(source: object, reading: Reading, names: list[str], kind: str) -> NotATable:
    missing, *_ = _missing(reading, names) or reading.text_field
    advice = f"Choose among them with {reading.text_option}"
    if not reading.text_option:
        advice = f"It needs {' and '.join(reading.text_field)}"
    return NotATable(
        f"{source} has no text under {missing!r}. The {kind} are {listed(names, 20)}. {advice}."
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


def _read_workbook(path: PathLike) -> Iterator[_Row]:
    from skipthought.documents.workbooks import read_workbook  # openpyxl is slow to import

    return read_workbook(path)


def _workbook_records(path: PathLike, reading: Reading) -> Iterator[Record]:
    rows = list(_read_workbook(path))
    if not rows:
        return
    head = [as_header(*row) for row in rows[:HEADER_LINES]]
    header = reading.header or _header(path, head, reading)
    rows = [row for row in rows if row[0] > header.line]
    # A heading may be merged over two rows.
    while rows and any(isinstance(x, Merged) and x == y for x, y in zip(rows[0][1], header.cells)):
        del rows[0]
    unnamed = [""] * (max((len(cells) for _, cells in rows), default=0) - len(header.keys))
    header = header._replace(keys=header.keys + unnamed, cells=header.cells + unnamed)
    padded = ((number, _padded(cells, header, "")) for number, cells in rows)
    for number, cells in _in_order(path, padded, header):
        values = (cell.value if isinstance(cell, Shown) else str(cell) for cell in cells)
        fields = fields_of(list(zip(header.keys, values)))
        yield Record(number, fields, list(zip(header.cells, map(str, cells))))


def _csv_records(path: PathLike, lines: Iterator[Line], header: Header) -> Iterator[Record]:
    """A quoted cell may hold line breaks."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    width = len(header.keys)
    below: Iterable[Line] = itertools.islice(lines, header.line, None)
    if width == 1:  # a second header is then known only by its file's byte-order mark
        repeated = {f"\ufeff{quote}{header.cells[0]}{quote}" for quote in ("", '"')}
        below = ((number, "" if line in repeated else line) for number, line in below)
    rows = _split_rows(path, below, header.delimiter if width > 1 else _NO_DELIMITER, width)
    delimiter = header.delimiter if width > 1 and ".tsv" not in str(path).lower()[-8:] else ","
    for number, written in _in_order(path, rows, header):
        if any(map(str.strip, written[width:])):
            raise UserError(
                f"{path}, line {number}: {len(written)} cells, where the table has {width} "
                "columns. Put quotes round a text that holds the separator."
            )
        cells = [unguarded(cell) if "'" in cell else cell for cell in written]
        fields = fields_of([(key, cell.lstrip(" ")) for key, cell in zip(header.keys, cells)])
        whole = _padded(cells, header, None) if 0 < len(cells) < width else cells
        yield Record(number, fields, list(zip(header.cells, whole)), delimiter)


def _padded(cells: list[Any], header: Header, blank: str | None) -> list[Any]:
    return cells + [blank] * (min(len(header.keys), _MOST_PADDED) - len(cells))


def _in_order(path: PathLike, rows: Iterable[_Row], header: Header) -> Iterator[_Row]:
    """Files that were joined repeat the header, perhaps in another order. Its row has no cells."""
    first = list(map(field_key, header.cells))
    names = set(first) - {""}
    order: list[int] = []
    for number, cells in rows:
        if len(names) > 1 and is_another_header(cells, names):
            keys = as_header(number, cells).keys
            if sorted(filter(None, keys)) != sorted(filter(None, first)):
                raise UserError(
                    f"{path}, line {number}: another header starts here, whose columns or "
                    "separator differ. Put each table in a file of its own."
                )
            keys += [""] * (len(first) - len(keys))
            places = {key: iter([at for at, x in enumerate(keys) if x == key]) for key in set(keys)}
            order = [next(places[key]) for key in first]
            yield number, []
        elif order:
            cells = cells + [""] * (max(order) + 1 - len(cells))
            yield number, [*(cells[at] for at in order), *cells[len(order) :]]
        else:
            yield number, cells


def _split_rows(
    path: PathLike, lines: Iterable[Line], delimiter: str, width: int
) -> Iterator[_Row]:
    is_quoted = False  # whether its writer puts quotes round every cell
    spaced_quote = re.compile(rf'(?:^|{delimiter}) +"(?!")')
    current, ahead = itertools.tee(lines)
    next(ahead, None)
    pairs = itertools.zip_longest(current, ahead, fillvalue=(0, ""))  # each line with the next
    for (number, line), (_, following) in pairs:
        line = line.lstrip("\ufeff")  # where another file was joined on
        if not line.strip():
            if width == 1:  # then a blank line is a row, whose one cell is blank
                yield number, [""]
            continue
        if '"' not in line:
            yield number, line.split(delimiter)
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
        is_spaced = ' "' in line and bool(spaced_quote.search(line))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
        try:
            yield number, next(reader)
        except csv.Error:
            if not has_all_tabs or reader.line_num > 1:
                raise UserError(
                    f"{path}, line {number}: a quote is not closed, or text follows it. Double "
                    "any quote inside a quoted cell."
                ) from None
            yield number, line.split("\t")


def _header(path: PathLike, rows: list[Header], reading: Reading) -> Header:
    if rows and "".join(rows[0].cells[:1]).startswith(_MISREAD_MARK):
        raise UserError(
            f"{path} starts with {_MISREAD_MARK}, so UTF-8 was read as another encoding, which "
            "garbles letters such as é. Open the original table as UTF-8, and save it again."
        )
    matches = [row for row in rows if not _missing(reading, row.keys)]
    header = header_among(matches, rows, reading.text_field)
    if header:
        return header
    top = [row for row in rows if not matches or row.line < matches[0].line][:15]
    columns = max(top, key=filled_cells).cells if top else []
    error = _no_text(path, reading, columns, "columns")
    if matches:
        raise NotATable(f"{error} If line {matches[0].line} is the header, delete those above it.")
    raise error


def _missing(reading: Reading, names: Iterable[str]) -> list[str]:
    present = set(map(field_key, names))
    return [name for name in reading.text_field if field_key(name) not in present]


def row_document(
    fields: dict[str, Any],
    cells: Cells,
    reading: Reading,
    file: Path | None,
    position: Any,
    delimiter: str = ",",
) -> Document:
    """`position` is its line in the file or, without a file, its key."""
    place = place_of(file, position)
    text = text_in(fields, reading.text_field, place)
    name = id_in(fields, reading.id_field, place)
    if text and reading.id_field and name is None:
        raise NoId(f"{place}: there is no id under {reading.id_field!r}.")
    return Document(
        [Block(text)],
        paragraphs_of(text),
        id=name,
        title=title_in(fields),
        fields=fields,
        cells=cells,
        delimiter=delimiter,
        labels=labels_in(fields, reading, place),
        file=file,
        line=position if file else None,
        is_blank=not text,
        lacks_text=not text and fields.keys().isdisjoint(map(field_key, reading.text_field)),
    )


def with_ids(documents: Iterable[Document]) -> Iterator[Document]:
    """Without an id of its own, a file has its path and a row its number."""
    for number, document in enumerate(documents, 1):
        is_a_file = document.file and not document.line
        name = document.id or str(document.file if is_a_file else number)
        yield document._replace(id=name)


def id_in(fields: Mapping[str, Any], field: str | None, place: str) -> str | None:
    """The value of that field or, without one, of _id or id."""
    for name in [field] if field else _USUAL_ID_FIELDS:
        value = fields.get(field_key(name))
        if value is None:
            continue
        if isinstance(value, dict) and len(value) == 1 and next(iter(value)).startswith("$"):
            (value,) = value.values()  # MongoDB writes {"$oid": …} or {"$numberLong": …}
        if isinstance(value, (dict, list)) or is_missing(value) or value in _NOT_A_NUMBER:
            raise UserError(
                f"{place}: {name!r} holds {value!r:.60}, which cannot be an id. Give each row a "
                "text or a number there, or name another field."
            )
        if isinstance(value, float) and value.is_integer():  # pandas writes 3 as 3.0 beside gaps
            value = int(value)
        if str(value).strip():
            return str(value).strip()
    return None


def title_in(fields: Mapping[str, Any]) -> str | None:
    title = fields.get("title")
    return None if is_missing(title) else one_line(str(title))


def paragraphs_of(text: str) -> Iterator[str]:
    yield from paragraphs(text.splitlines())  # only if they are asked for
