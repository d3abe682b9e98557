"""Users' own tasks: a CSV or TSV of text and label, or of two texts and a score."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, List, Sequence, Tuple

import numpy as np

from skipthought.corpus.labels import label_in, label_key
from skipthought.evaluation.columns import columns_by_layout, could_be_a_header, named_columns
from skipthought.evaluation.tasks import Examples, Task, as_number
from skipthought.files.formats import table_format
from skipthought.files.reading import read_lines
from skipthought.files.records import (
    DELIMITERS,
    HEADER_LINES,
    Fields,
    Line,
    NotATable,
    field_key,
    line_cells,
    read_records,
    table_rows,
    text_of,
)
from skipthought.model import Model
from skipthought.system.console import counted, listed, log
from skipthought.system.errors import UserError
from skipthought.system.schemas import as_list

Row = Tuple[int, List[str]]  # its line number, and its cells

MAX_LABELS = 100
MAX_TASK_LINES, MAX_TASK_CHARACTERS = 1_000_000, 200_000_000


def own_task_files(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.iterdir()
        if table_format(file)
        and file.suffix.lower() != ".json"  # such as an earlier results.json
        and not file.name.startswith((".", "~$"))
        and file.name != "SOURCES.tsv"  # a list of credits, not a task
    )


def read_own_task(path: Path, encoding: str, columns: Sequence[str] = ()) -> Task:
    """`columns` are the names, or the numbers from 1, of those to use."""
    rows = _picked_rows(path, encoding, columns)
    for number, cells in rows:
        if not all(cells):
            raise UserError(f"{path}, line {number}: a cell is empty. Fill it, or remove the row.")
    if len(rows[0][1]) == 2:
        return Task(path.stem, "classes", _labelled(path, rows))
    return Task(path.stem, "similarity", _scored(path, rows))


def read_models_labels(
    path: Path, encoding: str, columns: Sequence[str], model: Model
) -> Examples | None:
    """The texts and the labels of a table, if most of those are among a classifier's own."""
    settings = model.info()["provenance"].get("settings", {})
    texts = list(columns[:-1]) or as_list(settings.get("data.text_field", "text"))
    label = columns[-1] if columns else settings.get("data.label_field", "label")
    fields = Fields([*texts, label], "--columns", encoding)
    try:
        rows = [
            (text_of(path, record, fields._replace(texts=texts)), record[1].get(field_key(label)))
            for record in _within_limits(
                path, read_records(path, fields), lambda row: len(str(row))
            )
        ]
    except NotATable:
        picked = _picked_rows(path, encoding, columns)
        if len(picked[0][1]) == 3:
            return None
        rows = [(cells[0], cells[1]) for _, cells in picked]
    names = {label_key(name): name for name in model.labels}
    found = [(text, label_in(value, str(path))) for text, value in rows]
    whole = [(text, names.get(label_key(name), name)) for text, name in found if text and name]
    unknown = [name for _, name in whole if label_key(name) not in names]
    if 2 * len(unknown) >= len(whole):
        raise UserError(
            f"{path} does not have the model's labels. It has {listed(sorted(set(unknown)), 20)}, "
            f"and the model has {listed(model.labels, 20)}. Rename them, or give another table."
        )
    if len(whole) < len(rows):
        log.info(
            f"{path.name}: left out {counted(len(rows) - len(whole), 'row')} without a text or a "
            "label"
        )
    if unknown:
        log.warning(
            f"{path.name} has {counted(len(unknown), 'row')} with a label that the model lacks, "
            f"which count as mistakes: {listed(sorted(set(unknown)))}"
        )
    return Examples([(text,) for text, _ in whole], np.array([name for _, name in whole]))


def _picked_rows(path: Path, encoding: str, columns: Sequence[str]) -> list[Row]:
    if table_format(path) == "jsonl":
        records = list(_within_limits(path, read_records(path, Fields([], None, encoding)), len))
        keys = list(dict.fromkeys(key for _, values in records for key in values))
        places = named_columns(keys, columns)
        if not places:
            raise UserError(
                f"{path}: cannot tell what the keys {listed(keys)} are. Give --columns."
            )
        return [
            (r[0], [text_of(path, r, Fields([keys[at]], None)) for at in places]) for r in records
        ]
    lines = list(enumerate(_within_limits(path, read_lines(path, encoding), len), 1))
    if lines and lines[0][1].lower().lstrip('"').startswith("sep="):  # a hint for Excel
        lines[0] = (1, "")
    return _under_header(path, lines, columns) or _without_known_header(path, lines, columns)


def _within_limits(path: Path, rows: Iterable[Any], length: Callable[[Any], int]) -> Iterator[Any]:
    size = 0
    for number, row in enumerate(rows, 1):
        size += length(row)
        if number > MAX_TASK_LINES or size > MAX_TASK_CHARACTERS:
            raise UserError(
                f"{path} is over the limit of {MAX_TASK_LINES:,} lines or "
                f"{MAX_TASK_CHARACTERS:,} characters for a task. Evaluate on a sample of it."
            )
        yield row


def _under_header(path: Path, lines: list[Line], columns: Sequence[str]) -> list[Row] | None:
    for number, line in lines[:HEADER_LINES]:
        for mark in DELIMITERS:
            header = _cells(line, mark)
            places = named_columns(header, columns)
            if places:
                rows = _rows(path, lines[number:], mark, len(header))
                return _picked([row for row in rows if row[1] != header], places)
    return None


def _without_known_header(path: Path, lines: list[Line], columns: Sequence[str]) -> list[Row]:
    """The delimiter is the one that cuts the most lines into the same number of cells."""
    sample = [line for _, line in lines[:1000]]
    layouts = Counter((mark, len(_cells(line, mark))) for mark in DELIMITERS for line in sample)
    mark, width = next((key for key, _ in layouts.most_common() if key[1] > 1), (",", 1))
    full = (number for number, line in lines if len(list(filter(None, _cells(line, mark)))) > 1)
    rows = _rows(path, lines[next(full, 1) - 1 :], mark, width)
    if columns:
        places = [int(each) - 1 for each in columns if each.isdigit() and 0 < int(each) <= width]
    else:
        places = columns_by_layout([cells for _, cells in rows]) or []
    if len(rows) < 2 or len(set(places)) < max(2, len(columns)):
        first = " | ".join(cell[:40] for cell in rows[0][1][:20]) if rows else "empty"
        raise UserError(
            f"{path}: cannot tell what the columns are. The first row is: {first}. Head the ones "
            "to use `text` and `label`, or `text1`, `text2` and `score`, or give their names or "
            "numbers in that order with --columns."
        )
    (number, cells), *rest = rows = _picked(rows, places)
    labels = {label_key(row[-1]) for _, row in rest} if len(places) == 2 else set()
    is_an_example = label_key(cells[-1]) in labels if labels else as_number(cells[-1]) is not None
    if is_an_example or not could_be_a_header(cells, sorted(labels)[:MAX_LABELS]):
        return rows  # a bad first row is then refused, as any other is
    log.info(f"{path.name}: took line {number} as its header, with the columns {', '.join(cells)}")
    return [row for row in rest if row[1] != cells] or rows


def _cells(line: str, mark: str) -> list[str]:
    return [cell.strip() for cell in line_cells(line, mark)]


def _rows(path: Path, lines: list[Line], mark: str, width: int) -> list[Row]:
    return [
        (number, [cell.strip() for cell in cells[:width]] + [""] * (width - len(cells)))
        for number, cells in table_rows(path, lines, mark, width)
        if any(map(str.strip, cells))
    ]


def _picked(rows: list[Row], places: list[int]) -> list[Row]:
    return [(number, [cells[place] for place in places]) for number, cells in rows]


def _labelled(path: Path, rows: list[Row]) -> Examples:
    labels = [label_key(label) for _, (_, label) in rows]
    counts = Counter(labels)
    if not 2 <= len(counts) <= MAX_LABELS:
        raise UserError(f"{path} has {len(counts):,} different labels. It needs 2 to {MAX_LABELS}.")
    for (number, cells), label in zip(rows, labels):
        if counts[label] < 3:
            raise UserError(
                f"{path}, line {number}: the label {cells[1][:60]!r} has fewer than the 3 "
                "examples that cross-validation needs. Is it misspelt?"
            )
    return Examples([(text,) for _, (text, _) in rows], np.array(labels))


def _scored(path: Path, rows: list[Row]) -> Examples:
    scores = [as_number(cells[2]) for _, cells in rows]
    if None in scores:
        number, cells = rows[scores.index(None)]
        raise UserError(f"{path}, line {number}: the score {cells[2][:60]!r} is not a number.")
    if len(set(scores)) < 2:
        raise UserError(f"{path} needs at least two different scores.")
    return Examples([tuple(cells[:2]) for _, cells in rows], np.array(scores))
