"""Which columns of a table hold its examples: by `--columns`, by their names, or by the layout."""

from __future__ import annotations

import difflib
import itertools
from collections import Counter
from pathlib import Path
from typing import Iterable, Sequence

import numpy as np

from skipthought.base.console import listed, log
from skipthought.base.errors import UserError
from skipthought.base.reading import read_lines
from skipthought.documents.document import Header, Reading, as_number
from skipthought.documents.files import table_format
from skipthought.documents.headers import DELIMITERS, HEADER_LINES, header_among
from skipthought.documents.labels import label_key
from skipthought.documents.tables import first_rows, read_records

# In each list, the first name outranks all the others.
_TEXTS = "text sentence review comment tweet message question utterance body content description"
_LABELS = "label category class sentiment topic intent tag stars rating target"
_FIRSTS = "text1 sentence1 sentencea texta question1 query question premise"
_SECONDS = "text2 sentence2 sentenceb textb question2 document passage answer hypothesis"
_SCORES = "score similarity relatednessscore relatedness label isduplicate"
_NAMES = {*" ".join([_TEXTS, _LABELS, _FIRSTS, _SECONDS, _SCORES]).split(), "id", "date"}
_LONGEST_NAME_WORDS = 3
_SAMPLE_LINES = 1000
_MOST_LABELS_TO_COMPARE = 100


def by_names(path: Path, encoding: str, wanted: Sequence[str]) -> Reading | None:
    """If the table has those columns or, with none given, the usual ones. The label is the last."""
    if table_format(path) == "jsonl":
        records = read_records(path, Reading([], encoding=encoding), "jsonl")
        rows = itertools.islice(records, _SAMPLE_LINES)
        keys = list(dict.fromkeys(key for row in rows for key in row.fields))
        headers = [Header(0, "", keys, keys)]
    else:
        headers = first_rows(path, encoding, HEADER_LINES)
    matches = [row for row in headers if _named_columns(row.cells, wanted)]
    header = header_among(matches, headers, wanted or list(_NAMES))
    if not header:
        return None
    places = _named_columns(header.cells, wanted) or []
    return _reading(_numbered(header) if header.line else header, places, encoding)


def by_layout(path: Path, encoding: str, numbers: Sequence[str]) -> Reading:
    """For a table whose header, if it has one, says nothing. `numbers` count columns from 1."""
    if table_format(path) == "jsonl":
        raise _unclear_columns(path, next(read_lines(path, encoding), "")[:200])
    # The delimiter is the one that cuts the most lines into the same number of cells.
    cuts = [each for each in first_rows(path, encoding, _SAMPLE_LINES) if len(each.cells) > 1]
    layouts = Counter((each.delimiter, len(each.cells)) for each in cuts)
    mark, width = max(
        layouts, key=lambda key: (layouts[key], -DELIMITERS.index(key[0])), default=(",", 1)
    )
    if table_format(path) == "xlsx":  # whose rows end at their last filled cell
        width = max((len(each.cells) for each in cuts), default=1)
    full = (each for each in cuts if each.delimiter == mark and sum(map(bool, each.keys)) > 1)
    line_above = next((each.line - each.height for each in full), 0)
    header = _numbered(Header(line_above, mark, [], [""] * width))
    records = read_records(
        path, Reading(encoding=encoding, header=header), table_format(path) or "csv"
    )
    sample = [
        (row.line, [str(row.fields.get(key, "")).strip() for key in header.keys])
        for row in itertools.islice(records, _SAMPLE_LINES)
        if any(str(value).strip() for value in row.fields.values())
    ]
    rows = [cells for _, cells in sample]
    if numbers:
        places = [int(each) - 1 for each in numbers if each in header.keys]
    else:
        places = _columns_by_layout(rows) or []
    if len(rows) < 2 or len(set(places)) < max(2, len(numbers)):
        first_row = " | ".join(cell[:40] for cell in rows[0][:20]) if rows else "empty"
        raise _unclear_columns(path, first_row)
    first, *rest = ([cells[place] for place in places] for cells in rows)
    labels = {label_key(cells[-1]) for cells in rest} if len(places) == 2 else set()
    is_an_example = label_key(first[-1]) in labels if labels else as_number(first[-1]) is not None
    # A bad first row that is no header is refused later, as any other is.
    if not is_an_example and _could_be_a_header(first, sorted(labels)[:_MOST_LABELS_TO_COMPARE]):
        header = header._replace(line=sample[0][0], cells=rows[0])
        log.info(f"{path.name}: took line {header.line} as its header, with {listed(first)}")
    return _reading(header, places, encoding)


def _numbered(header: Header) -> Header:
    return header._replace(keys=[str(number) for number in range(1, len(header.cells) + 1)])


def _reading(header: Header, places: Sequence[int], encoding: str) -> Reading:
    *texts, label = (header.keys[place] for place in places)
    return Reading(
        texts,
        label_field=label,
        encoding=encoding,
        plain_format="csv",
        header=header,
        text_option="--columns",
    )


def _unclear_columns(path: Path, first_row: str) -> UserError:
    return UserError(
        f"{path}: cannot tell what the columns are. The first row is: {first_row}. Head the ones "
        "to use `text` and `label`, or `text1`, `text2` and `score`, or give their names or "
        "numbers in that order with --columns."
    )


def _named_columns(header: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """The places of (text, label) or of (text, text, score), if this row names them."""
    keys = list(map(column_key, header))
    usual_layouts = [[_FIRSTS, _SECONDS, _SCORES], [_TEXTS, _LABELS]]
    layouts = [list(map(column_key, wanted))] if wanted else usual_layouts
    for layout in layouts:
        places = []
        for best, *others in (names.split() or [""] for names in layout):
            found = [at for at, key in enumerate(keys) if key == best]
            found = found or [at for at, key in enumerate(keys) if key in others]
            places += found if len(found) == 1 else []
        if len(set(places)) == len(layout):
            return places
    return None


def _columns_by_layout(rows: Sequence[Sequence[str]]) -> list[int] | None:
    """For a table of just a text and a label, or of two like texts and a number."""
    columns = {at: cells for at, cells in enumerate(zip(*rows)) if any(cells) and cells[0]}
    variety = {at: (len(set(cells)), sum(map(len, cells))) for at, cells in columns.items()}
    if len(columns) == 2:
        text, label = sorted(columns, key=variety.__getitem__, reverse=True)
        is_an_id = column_key(rows[0][text]) == "id" or not _is_prose(columns[text])
        return None if is_an_id else [text, label]
    numeric = [
        at for at, cells in columns.items() if _share(as_number(c) is not None for c in cells) > 0.5
    ]
    texts = [at for at in columns if at not in numeric]
    known_names = {column_key(rows[0][at]) for at in texts} & _NAMES
    if len(texts) != 2 or len(numeric) != 1 or known_names - {"text", "sentence"}:
        return None
    shorter, longer = sorted(variety[at][1] for at in texts)
    fewer, more = sorted(variety[at][0] for at in texts)
    is_prose = all(_is_prose(columns[at]) for at in texts)
    phrase_share = min(_share(" " in c or len(c) > 12 for c in columns[at]) for at in texts)
    is_a_label = 2 * fewer <= more and phrase_share < 0.5
    values = [value for value in map(as_number, columns[numeric[0]]) if value is not None]
    are_serial_numbers = len(set(values)) == len(values) > 5 and not np.any(np.mod(values, 1))
    is_an_id = column_key(rows[0][numeric[0]]) == "id" or are_serial_numbers
    are_pairs = is_prose and 3 * shorter >= longer and not is_a_label and not is_an_id
    return [*texts, *numeric] if are_pairs else None


def _could_be_a_header(cells: Sequence[str], labels: Sequence[str]) -> bool:
    """`cells` are a first row's, whose last is not among the other rows' `labels`."""
    if _NAMES & set(map(column_key, cells)):
        return True
    are_names = all(
        0 < len(cell.split()) <= _LONGEST_NAME_WORDS and cell[-1] not in ".!?。" for cell in cells
    )
    is_a_value = as_number(cells[-1]) is not None or cells[-1].casefold() in ("n/a", "na", "nan")
    if not are_names or is_a_value:
        return False
    return not difflib.get_close_matches(cells[-1].casefold(), labels, n=1, cutoff=0.75)


def column_key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _is_prose(cells: Sequence[str]) -> bool:
    return _share(sum(map(str.isalpha, c)) > sum(map(str.isdigit, c)) for c in cells) > 0.5


def _share(flags: Iterable[bool]) -> float:
    return float(np.mean(list(flags)))
