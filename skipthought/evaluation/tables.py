"""Users' own tasks: a table of a text and a label, or of two texts and a score."""

from __future__ import annotations

import itertools
from collections import Counter
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from skipthought.base.console import listed, log
from skipthought.base.errors import UserError
from skipthought.documents.document import Document, Header, Reading, as_number, column_key
from skipthought.documents.files import table_format
from skipthought.documents.headers import DELIMITERS, HEADER_LINES, filled_cells, header_among
from skipthought.documents.labels import label_key
from skipthought.documents.reading import read
from skipthought.documents.tables import first_rows, read_records
from skipthought.evaluation.sentence_tasks import (
    LEAST_FOR_FOLDS,
    ClassesTask,
    Examples,
    SimilarityTask,
)
from skipthought.evaluation.tasks import Task

MAX_LABELS = 100
MAX_TASK_LINES = 1_000_000
MAX_TASK_CHARACTERS = 200_000_000
# In each list, the first name outranks all the others.
_TEXTS = "text sentence review comment tweet message question utterance body content description"
_LABELS = "label category class sentiment topic intent tag stars rating target"
_FIRSTS = "text1 sentence1 sentencea texta question1 query question premise"
_SECONDS = "text2 sentence2 sentenceb textb question2 document passage answer hypothesis"
_SCORES = "score similarity relatednessscore relatedness label isduplicate"
_NAMES = {*" ".join([_TEXTS, _LABELS, _FIRSTS, _SECONDS, _SCORES]).split(), "id", "date"}
_SAMPLE_LINES = 1000


def read_table_task(path: Path, encoding: str, columns: Sequence[str] = ()) -> Task:
    """`columns` are the names, or the numbers from 1, of those to use."""
    reading = by_names(path, encoding, columns) or by_layout(path, encoding, columns)
    rows = read_rows(path, reading)
    if len(reading.text_field) == 2:
        return SimilarityTask(path.stem, _scored_examples(path, rows, reading))
    return ClassesTask(path.stem, _labelled_examples(path, rows), is_own_table=True)


def read_rows(path: Path, reading: Reading) -> list[Document]:
    rows = []
    size = 0
    for row in read(path, reading, "--tasks", is_logged=False):
        size += len(row.text)
        if (row.line or 0) > MAX_TASK_LINES or size > MAX_TASK_CHARACTERS:
            raise UserError(
                f"{path} is over the limit of {MAX_TASK_LINES:,} lines or "
                f"{MAX_TASK_CHARACTERS:,} characters for a task. Evaluate on a sample of it."
            )
        if row.labels or not row.is_blank:
            rows.append(row)
    return rows


def _labelled_examples(path: Path, rows: list[Document]) -> Examples:
    for row in rows:
        _check_whole(row, [row.text, row.labels])
    labels = [label_key(only_label(row)) for row in rows]
    counts = Counter(labels)
    if not 2 <= len(counts) <= MAX_LABELS:
        raise UserError(f"{path} has {len(counts):,} different labels. It needs 2 to {MAX_LABELS}.")
    for row, label in zip(rows, labels):
        if counts[label] < LEAST_FOR_FOLDS:
            raise UserError(
                f"{row.place}: the label {only_label(row)[:60]!r} has fewer than the "
                f"{LEAST_FOR_FOLDS} examples that cross-validation needs. Is it misspelt?"
            )
    return Examples([(row.text,) for row in rows], np.array(labels))


def _scored_examples(path: Path, rows: list[Document], reading: Reading) -> Examples:
    pairs: list[tuple[str, ...]] = []
    scores = []
    for row in rows:
        first, second, score = map(row.cell, [*reading.text_field, str(reading.label_field)])
        _check_whole(row, [first, second, score])
        if as_number(score) is None:
            raise UserError(f"{row.place}: the score {score[:60]!r} is not a number.")
        pairs.append((first, second))
        scores.append(as_number(score))
    if len(set(scores)) < 2:
        raise UserError(f"{path} needs at least two different scores.")
    return Examples(pairs, np.array(scores))


def _check_whole(row: Document, cells: list[Any]) -> None:
    if not all(cells):
        raise UserError(f"{row.place}: a cell is empty. Fill it, or remove the row.")


def only_label(row: Document) -> str:
    if not row.labels or len(row.labels) > 1:
        raise UserError(f"{row.place} has several labels, but this model gives each text one.")
    return row.labels[0]


def by_names(path: Path, encoding: str, wanted: Sequence[str]) -> Reading | None:
    """Finds the wanted columns or, with none given, the usual ones. The label is the last."""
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
    """For a table with no known header. `numbers`, if there are any, count its columns from 1."""
    is_jsonl = table_format(path) == "jsonl"
    rows = [] if is_jsonl else first_rows(path, encoding, _SAMPLE_LINES)
    rows = [row for row in rows if filled_cells(row) > 1]  # titles may stand above the table
    # The delimiter is the one that cuts the most lines into the same number of cells.
    layouts = Counter((row.delimiter, len(row.cells)) for row in rows)
    mark, width = max(
        layouts, key=lambda key: (layouts[key], -DELIMITERS.index(key[0])), default=(",", 0)
    )
    if table_format(path) == "xlsx":  # whose rows end at their last filled cell
        width = max((len(row.cells) for row in rows), default=0)
    above = next((row.line - row.height for row in rows if row.delimiter == mark), 0)
    header = _numbered(Header(above, mark, [], [""] * width))
    reading = Reading(encoding=encoding, header=header)
    records = read_records(path, reading, table_format(path) or "csv") if rows else iter(())
    sample = {
        record.line: [str(record.fields.get(key, "")).strip() for key in header.keys]
        for record in itertools.islice(records, _SAMPLE_LINES)
    }
    table = [cells for cells in sample.values() if any(cells)]
    places = [header.keys.index(each) for each in numbers if each in header.keys]
    places = places if numbers else _only_columns(table)
    if len(table) < 2 or len(set(places)) < max(2, len(numbers)):
        raise UserError(
            f"{path}: cannot tell what the columns are. Head the ones to use `text` and `label`, "
            "or `text1`, `text2` and `score`, or give their names or numbers in that order with "
            "--columns."
        )
    if not numbers:
        taken = ",".join(header.keys[place] for place in places)
        log.warning(f"{path.name} has no known header, so it is read as with --columns {taken}.")
    first, *rest = (cells[places[-1]] for cells in table)
    is_a_label = len(places) == 2 and label_key(first) in map(label_key, rest)
    if not is_a_label and as_number(first) is None:
        line = next(line for line, cells in sample.items() if any(cells))
        header = header._replace(line=line, cells=table[0])
        log.warning(f"{path.name}: took line {line} as its header, with {listed(table[0])}")
    return _reading(header, places, encoding)


def _only_columns(table: list[list[str]]) -> list[int]:
    """The places of a text and a label, or of two texts and a score, if the table has no more."""
    columns = {at: cells for at, cells in enumerate(zip(*table)) if cells[0]}
    variety = {at: (len(set(cells)), sum(map(len, cells))) for at, cells in columns.items()}
    texts = [at for at, cells in columns.items() if _is_prose("".join(cells[1:]))]
    if len(columns) == 2:
        text, label = sorted(columns, key=variety.__getitem__, reverse=True)
        return [text, label] if text in texts else []
    scores = [at for at, cells in columns.items() if _are_scores(cells)]
    texts = [at for at in texts if at not in scores]
    if (len(columns), len(texts), len(scores)) != (3, 2, 1):
        return []
    fewer, more = sorted(variety[at][0] for at in texts)
    return [*texts, *scores] if 2 * fewer > more else []  # or one of the two holds labels


def _are_scores(cells: Sequence[str]) -> bool:
    are_ids = len(set(cells)) == len(cells) > 5 and all(map(str.isdigit, cells[1:]))
    return as_number(cells[-1]) is not None and not are_ids


def _is_prose(text: str) -> bool:
    return sum(map(str.isalpha, text)) > sum(map(str.isdigit, text))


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
