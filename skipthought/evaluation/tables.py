"""Users' own tasks: a CSV or TSV of text and label, or of two texts and a score."""

from __future__ import annotations

import csv
import itertools
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any, List, Tuple

import numpy as np

from skipthought.evaluation.tasks import Examples, Task, as_number
from skipthought.files.reading import MAX_LINE_CHARACTERS, read_lines
from skipthought.system.errors import UserError

Row = Tuple[int, List[str]]  # its line number, and its cells

MAX_LABELS = 100
MAX_TASK_LINES, MAX_TASK_CHARACTERS = 1_000_000, 200_000_000
_LAYOUTS = "two columns (text, label) or three (text, text, score)"
_HEADERS = [("text1", "text2", "score"), ("sentence1", "sentence2", "score"), ("text", "label")]


def own_task_files(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in (".csv", ".tsv")
        and not file.name.startswith((".", "~$"))
        and file.name != "SOURCES.tsv"  # a list of credits, not a task
    )


def read_own_task(path: Path, encoding: str) -> Task:
    rows = _table(path, _split_cells(path, encoding))
    if len(rows[0][1]) == 2:
        return Task(path.stem, "classes", _labelled(path, rows))
    return Task(path.stem, "similarity", _scored(path, rows))


def _split_cells(path: Path, encoding: str) -> list[Row]:
    """By whichever of tab, semicolon and comma gives the most rows of one width."""
    lines, size = [], 0
    for line in read_lines(path, encoding):
        lines.append(f"{line}\n")
        size += len(line)
        if len(lines) > MAX_TASK_LINES or size > MAX_TASK_CHARACTERS:
            raise UserError(
                f"{path} is over the limit of {MAX_TASK_LINES:,} lines or "
                f"{MAX_TASK_CHARACTERS:,} characters for a task. Evaluate on a sample of it."
            )
    if lines and lines[0].lower().lstrip('"').startswith("sep="):  # Excel's hint
        lines[0] = "\n"
    csv.field_size_limit(MAX_LINE_CHARACTERS)

    def split(delimiter: str, quoting: Any) -> list[Row]:
        reader = csv.reader(
            lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True
        )
        try:
            return [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error:
            return []

    def regularity(rows: list[Row]) -> float:
        widths = Counter(len(cells) for _, cells in rows if any(cells))
        return max((count for width, count in widths.items() if width > 1), default=0) / max(
            1, sum(widths.values())
        )

    # A TSV written by a script has bare quotes.
    by_tabs = split("\t", csv.QUOTE_MINIMAL) or split("\t", csv.QUOTE_NONE)
    best = max(by_tabs, *(split(mark, csv.QUOTE_MINIMAL) for mark in ";,"), key=regularity)
    if not regularity(best):
        raise UserError(
            f"{path} is not a table with {_LAYOUTS}. Look for a quote that is not closed."
        )
    return best


def _table(path: Path, rows: list[Row]) -> list[Row]:
    """Without titles, empty rows and empty columns; every row full."""
    rows = [row for row in rows if any(row[1])]
    if any(sum(map(bool, cells)) > 1 for _, cells in rows):
        rows = list(itertools.dropwhile(lambda row: sum(map(bool, row[1])) < 2, rows))
    names = ["".join(filter(str.isalnum, cell.casefold())) for cell in rows[0][1]]
    widest = max(len(cells) for _, cells in rows)
    for number, cells in rows:
        if any(cells[len(names) :]):
            raise UserError(
                f"{path}, line {number}: {len(cells)} cells, where line {rows[0][0]} has "
                f"{len(names)}. Put quotes round a text that holds the separator."
            )
        cells += [""] * (widest - len(cells))
    header = next((header for header in _HEADERS if set(header) <= set(names)), None)
    if header and len(rows) > 1:
        columns = list(map(names.index, header))
        rows = [row for row in rows if row[1] != rows[0][1]] or rows
    else:
        columns = [column for column in range(widest) if any(cells[column] for _, cells in rows)]
    if len(columns) not in (2, 3):
        raise _unclear_columns(path)
    rows = [(number, [cells[column] for column in columns]) for number, cells in rows]
    for number, cells in rows:
        if not all(cells):
            raise UserError(f"{path}, line {number}: a cell is empty. Fill it, or remove the row.")
    return rows


def _labelled(path: Path, rows: list[Row]) -> Examples:
    def variety(column: int) -> tuple[int, int]:
        values = {cells[column] for _, cells in rows}
        return len(values), sum(map(len, values))

    label, text = sorted([1, 0], key=variety)
    numbers = [as_number(cells[label]) for _, cells in rows]
    labels = [
        unicodedata.normalize("NFKC", cells[label]).casefold()
        if number is None
        else f"{number:.12g}"
        for (_, cells), number in zip(rows, numbers)
    ]
    if labels[0] not in labels[1:]:  # a header
        rows, labels = rows[1:], labels[1:]
    counts = Counter(labels)
    if not 2 <= len(counts) <= MAX_LABELS:
        raise UserError(f"{path} has {len(counts):,} different labels. It needs 2 to {MAX_LABELS}.")
    for (number, cells), name in zip(rows, labels):
        if counts[name] < 3:
            raise UserError(
                f"{path}, line {number}: the label {cells[label][:60]!r} has fewer than the 3 "
                "examples that cross-validation needs. Is it misspelt?"
            )
    return Examples([(cells[text],) for _, cells in rows], np.array(labels))


def _scored(path: Path, rows: list[Row]) -> Examples:
    is_number = np.array([[as_number(cell) is not None for cell in cells] for _, cells in rows])
    numeric = np.flatnonzero(is_number.mean(axis=0) > 0.5)
    if len(numeric) != 1:
        raise _unclear_columns(path)
    column = int(numeric[0])
    rows = rows[0 if is_number[0, column] else 1 :]  # a header
    scores = [as_number(cells[column]) for _, cells in rows]
    if None in scores:
        number, cells = rows[scores.index(None)]
        raise UserError(f"{path}, line {number}: the score {cells[column][:60]!r} is not a number.")
    if len(set(scores)) < 2:
        raise UserError(f"{path} needs at least two different scores.")
    if scores == list(range(int(scores[0] or 0), int(scores[0] or 0) + len(scores))) and scores[9:]:
        raise _unclear_columns(path)  # row numbers, not scores
    pairs = [(*cells[:column], *cells[column + 1 :]) for _, cells in rows]
    return Examples(pairs, np.array(scores))


def _unclear_columns(path: Path) -> UserError:
    return UserError(
        f"{path}: cannot tell what the columns are. Keep {_LAYOUTS}, or head the ones to use "
        "`text` and `label`, or `text1`, `text2` and `score`."
    )
