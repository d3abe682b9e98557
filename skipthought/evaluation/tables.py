"""Users' own tasks: a table of a text and a label, or of two texts and a score."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from skipthought.base.errors import UserError
from skipthought.documents.columns import by_layout, by_names
from skipthought.documents.document import Document, Reading, as_number
from skipthought.documents.labels import (
    label_key,
)
from skipthought.documents.reading import read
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


def read_table_task(path: Path, encoding: str, columns: Sequence[str] = ()) -> Task:
    """`columns` are the names, or the numbers from 1, of those to use."""
    reading = by_names(path, encoding, columns) or by_layout(path, encoding, columns)
    rows = read_rows(path, reading)
    if len(reading.text_field) == 2:
        return SimilarityTask(path.stem, _scored_examples(path, rows, reading))
    return ClassesTask(path.stem, _labelled_examples(path, rows), groups_repeats=True)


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
