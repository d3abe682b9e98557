"""Users' own tasks: a table of a text and a label, or of two texts and a score."""

from __future__ import annotations

import itertools
from collections import Counter
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from skipthought.apps.classify.evaluation import table_task
from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.base.schemas import as_list
from skipthought.documents.columns import by_layout, by_names
from skipthought.documents.document import Document, NotATable, Reading, as_number, field_key
from skipthought.documents.labels import (
    check_distinct_numbers,
    check_not_flags,
    joined_label,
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
from skipthought.model.runtime import Runtime

MAX_LABELS = 100
MAX_TASK_LINES = 1_000_000
MAX_TASK_CHARACTERS = 200_000_000


def read_table_task(
    path: Path, encoding: str, columns: Sequence[str] = (), runtime: Runtime | None = None
) -> Task:
    """`columns` are the names, or the numbers from 1, of those to use.

    If `runtime` is a classifier, a table of labels must have its labels.
    """
    is_classifier = bool(runtime and runtime.labels)
    if runtime and is_classifier:
        rows = [] if columns else _rows_as_trained_on(path, encoding, runtime)
        if any(row.labels for row in rows):
            return _classifier_task(path, rows, runtime)
        trained_on: list[str] = [
            *runtime.reading.text_field,
            *as_list(runtime.reading.label_field or "label"),
        ]
        reading = by_names(path, encoding, columns or trained_on)
        if reading and (not columns or _has_labels_of(runtime, _read_rows(path, reading))):
            return _classifier_task(path, _read_rows(path, reading), runtime)
    named = by_names(path, encoding, columns)
    if is_classifier and rows and not named:
        raise UserError(
            f"{path} has no labels under {trained_on[-1]!r}. Name the text's and the label's "
            "columns with --columns TEXT,LABEL."
        )
    reading = named or by_layout(path, encoding, columns)
    rows = _read_rows(path, reading)
    if len(reading.text_field) == 2:
        return SimilarityTask(path.stem, _scored_examples(path, rows, reading))
    if not runtime or not is_classifier:
        return ClassesTask(path.stem, _labelled_examples(path, rows), groups_repeats=True)
    if not named and not columns and reading.header and any(reading.header.cells):
        present = {field_key(cell) for cell in reading.header.cells}
        missing = next((name for name in trained_on if field_key(name) not in present), "label")
        raise UserError(
            f"{path} has no column {missing!r}. Its columns are {listed(reading.header.cells)}. "
            "Name the text's and the label's with --columns TEXT,LABEL."
        )
    return _classifier_task(path, rows, runtime)


def _rows_as_trained_on(path: Path, encoding: str, runtime: Runtime) -> list[Document]:
    """Empty if the table lacks the text's columns."""
    try:
        return _read_rows(path, runtime.reading._replace(encoding=encoding, plain_format="table"))
    except NotATable:
        return []


def _read_rows(path: Path, reading: Reading) -> list[Document]:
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


def _has_labels_of(runtime: Runtime, rows: list[Document]) -> bool:
    known = set(map(label_key, runtime.labels))
    is_known = [label_key(label) in known for row in rows for label in row.labels or ()]
    return 2 * sum(is_known) > len(is_known)


def _classifier_task(path: Path, rows: list[Document], runtime: Runtime) -> Task:
    names = {label_key(name): name for name in runtime.labels}
    is_exclusive = runtime.checked_classifier().head.is_exclusive
    labelled = (row for row in rows if row.labels or (row.labels == [] and not is_exclusive))
    whole = [row for row in labelled if not row.is_blank]
    labels = [[names.get(label_key(label), label) for label in row.labels or ()] for row in whole]
    gold = list(itertools.chain.from_iterable(labels))
    check_not_flags(labels)
    for row in whole if is_exclusive else ():
        _only_label(row)
    unknown = [label for label in gold if label_key(label) not in names]
    if unknown:
        check_distinct_numbers([*runtime.labels, *dict.fromkeys(unknown)])
    if not _has_labels_of(runtime, whole):
        found = listed(sorted(set(gold)), 20) or "none"
        raise UserError(
            f"{path} does not have the model's labels. It has {found}, and the model has "
            f"{listed(runtime.labels, 20)}. Rename them, or give another table."
        )
    if len(whole) < len(rows):
        left_out = counted(len(rows) - len(whole), "row")
        log.info(f"{path.name}: left out {left_out} without a text or a label")
    joined = joined_label(unknown, runtime.labels)
    if joined:
        raise UserError(
            f"{path}: the label {joined[0]!r} seems to be several, joined by {joined[1]!r}. Write "
            'them as the training rows did, or as a list such as ["a", "b"].'
        )
    if unknown:
        log.warning(
            f"{path.name} has {counted(len(unknown), 'row')} with a label that the model lacks, "
            f"which count as mistakes: {listed(sorted(set(unknown)))}"
        )
    return table_task(path.stem, [row.text for row in whole], labels, runtime)


def _labelled_examples(path: Path, rows: list[Document]) -> Examples:
    for row in rows:
        _check_whole(row, [row.text, row.labels])
    labels = [label_key(_only_label(row)) for row in rows]
    counts = Counter(labels)
    if not 2 <= len(counts) <= MAX_LABELS:
        raise UserError(f"{path} has {len(counts):,} different labels. It needs 2 to {MAX_LABELS}.")
    for row, label in zip(rows, labels):
        if counts[label] < LEAST_FOR_FOLDS:
            raise UserError(
                f"{row.place}: the label {_only_label(row)[:60]!r} has fewer than the "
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


def _only_label(row: Document) -> str:
    if not row.labels or len(row.labels) > 1:
        raise UserError(f"{row.place} has several labels, but this model gives each text one.")
    return row.labels[0]
