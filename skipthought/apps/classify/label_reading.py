"""Reads a run's labelled rows, and refuses what cannot be learnt."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple, Sequence

from skipthought.apps.classify.answer_tables import as_reviewed
from skipthought.apps.classify.classes import MAX_LABELS, TopicClasses, read_descriptions
from skipthought.apps.classify.heads import OneLabel, SeveralLabels
from skipthought.apps.classify.labelled import Labelled, Rows
from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.base.reading import Reservoir
from skipthought.base.schemas import as_list
from skipthought.config.schema import DataConfig
from skipthought.documents.document import NotATable, Reading, field_key
from skipthought.documents.labels import (
    check_not_flags,
    check_not_joined,
    label_key,
    label_names,
    marks_of_no_label,
)
from skipthought.documents.reading import read
from skipthought.documents.tables import with_ids
from skipthought.text.repeats import text_key

MAX_LABELLED_CHARACTERS = 200_000_000
MAX_ROWS_TIMES_LABELS = 100_000_000
_EVERY_UNASSIGNED = 5  # so that some rows show what an unseen but familiar text is like
_MOST_UNLABELLED = 20_000  # that are kept, for the labels to spread among


class _Row(NamedTuple):
    text: str
    labels: Sequence[str] | None
    id: str
    place: str


def read_labelled(
    files: Sequence[Path],
    dev_files: Sequence[Path],
    data: DataConfig,
    reading: Reading,
    topics: TopicClasses | None = None,
) -> Labelled:
    descriptions = {name: name for name in topics.names} if topics else read_descriptions(data)
    rows, unlabelled = _read_rows(files, data, reading, is_optional=bool(descriptions))
    check_not_flags([row.labels or () for row in rows])
    has_several = data.label_separator not in ("auto", None) or _has_several(rows, data)
    no_labels = set() if descriptions else marks_of_no_label(_spellings(rows))
    rows = _agreed([_without(row, no_labels, has_several) for row in rows])
    keys = {text_key(row.text) for row in rows if row.labels is not None}
    for row in rows:
        if row.labels is None:
            unlabelled.add(row.text)
    pool = {text_key(text): text for text in unlabelled.items}
    texts = [text for key, text in pool.items() if key not in keys]
    rows = [row for row in rows if row.labels is not None]
    if data.label_separator == "auto":
        check_not_joined(_spellings(rows))
    names = label_names(_spellings(rows), list(descriptions))
    places = {label_key(name): place for place, name in enumerate(names)}

    def numbered(rows: Sequence[_Row]) -> Rows:
        labels = [sorted({places[label_key(label)] for label in row.labels or ()}) for row in rows]
        kept = labels if has_several else [label for (label,) in labels]
        return Rows([row.text for row in rows], list(kept), [row.id for row in rows])

    dev = [_without(row, no_labels, has_several) for row in _dev_rows(dev_files, data, reading)]
    dev = [row for row in dev if row.labels is not None]
    for row in dev:
        _check_dev_row(row, places, has_several)
    unlabelled_count = len(texts) + unlabelled.seen - len(unlabelled.items)
    described = [_Row(text, [name], "", "") for name, text in descriptions.items()]
    if topics:
        assigned, texts = _assigned_rows(texts, topics)
        described += assigned
    labelled = Labelled(
        names,
        numbered(rows),
        numbered(dev),
        unlabelled_count,
        texts,
        numbered(described),
        is_dev_named=bool(dev),
        head_name=(SeveralLabels if has_several else OneLabel).name,
    )
    labelled = labelled if dev or not rows else labelled.split()
    if not labelled.folds and not descriptions:
        raise UserError(
            f"The labelled rows have only {counted(len(keys), 'different text')}, too few to "
            "hold any out. Add rows, or name other labelled rows as data.dev."
        )
    return labelled


def _assigned_rows(texts: list[str], topics: TopicClasses) -> tuple[list[_Row], list[str]]:
    """Most texts, with their topics as labels. The others stay unlabelled, to be guessed."""
    rows = [_Row(text, [name], "", "") for text, name in zip(texts, topics.assign(texts)) if name]
    unlabelled = [row.text for row in rows[::_EVERY_UNASSIGNED]]
    del rows[::_EVERY_UNASSIGNED]
    log.info(f"Labelled {counted(len(rows), 'row')} by their topics. These are never scored")
    return rows, unlabelled


def _read_rows(
    files: Sequence[Path], data: DataConfig, reading: Reading, is_optional: bool = False
) -> tuple[list[_Row], Reservoir]:
    """The labelled rows, and a sample of the other rows' texts."""
    rows = []
    unlabelled = Reservoir(_MOST_UNLABELLED)
    columns: dict[Path | None, dict[str, None]] = {}  # of each table
    kinds: set[str] = set()
    has_labels = set()  # the files that do
    characters = 0
    documents = read(files, reading, is_logged=False)
    for document in as_reviewed(with_ids(documents), reading):
        if document.cells or document.labels:
            columns.setdefault(document.file, {}).update(dict.fromkeys(document.fields))
        text = "\n\n".join(document.paragraphs)
        if not text:
            continue
        if document.labels is None:
            unlabelled.add(text)
            continue
        has_labels.add(document.file)
        rows.append(_Row(text, document.labels, str(document.id), document.place))
        kinds.update(map(label_key, document.labels))
        characters += len(text)
        if len(kinds) > MAX_LABELS:
            raise UserError(
                f"data.label_field: {data.label_field!r} has more than {MAX_LABELS:,} different "
                f"values, such as {document.labels[0]!r}. Name a column of classes, and not of ids "
                "or measurements."
            )
        if characters > MAX_LABELLED_CHARACTERS or len(rows) * len(kinds) > MAX_ROWS_TIMES_LABELS:
            raise UserError(
                f"The labelled rows are over the limit of {MAX_LABELLED_CHARACTERS:,} characters, "
                f"or of {MAX_ROWS_TIMES_LABELS:,} rows times labels. Train on a sample of them."
            )
    for file in columns.keys() - has_labels:
        if "guess" in columns[file]:  # as `suggest` wrote it
            log.warning(f"{file} has no labels. Fill in {data.label_field!r}: 'guess' is not read.")
    if any("guess" in columns[file] for file in has_labels & columns.keys()) and not data.dev:
        log.info(
            "`suggest` picks hard rows, so the score on them is below that on ordinary text. For "
            "a fair score, label some rows at random and give them as data.dev"
        )
    is_fasttext = "fasttext" in map(documents.format_of, documents.files)
    if not is_fasttext and (rows or not is_optional or data.label_field != "label"):
        _check_columns(files, columns, data)
    return rows, unlabelled


def _check_columns(
    files: Sequence[Path], columns: dict[Path | None, dict[str, None]], data: DataConfig
) -> None:
    """A table may lack the labels' column only if it has no other that could hold its labels."""
    keys = list(map(field_key, as_list(data.label_field)))
    labelled = [names for names in columns.values() if names.keys() >= set(keys)]
    if not labelled:
        fields = list(dict.fromkeys(name for names in columns.values() for name in names))
        missing = next((key for key in keys if key not in fields), keys[0])
        found = f"The fields are {listed(fields, 20)}" if fields else "Give a table that has rows"
        raise NotATable(
            f"data.label_field: no row of {files[0].name} has {missing!r}. {found}. Name the "
            "labels' column with --set data.label_field=NAME or, with no labels, give data.classes."
        )
    known = {"id", "_id", *(name for names in labelled for name in names)}
    for file, names in columns.items():
        others = [name for name in names if name not in known]
        if others and not names.keys() >= set(keys):
            raise UserError(
                f"{file} has no column {keys[0]!r}, but it has {listed(others)}. If one of those "
                f"holds its labels, rename it. If its rows have none, add an empty {keys[0]!r}."
            )


def _dev_rows(files: Sequence[Path], data: DataConfig, reading: Reading) -> list[_Row]:
    try:
        return _read_rows(files, data, reading)[0] if files else []
    except NotATable:
        log.info("data.dev has no labels, so the classifier is scored on rows of data.corpus")
        return []


def _check_dev_row(row: _Row, places: dict[str, int], has_several: bool) -> None:
    keys = set(map(label_key, row.labels or ()))
    for label in row.labels or ():
        if label_key(label) not in places:
            raise UserError(f"data.dev has the label {label!r}, which no row of data.corpus has.")
    if len(keys) > 1 and not has_several:
        raise UserError(f"{row.place} has several labels, and no row of data.corpus has.")


def _spellings(rows: Sequence[_Row]) -> list[str]:
    return [label for row in rows for label in row.labels or ()]


def _has_several(rows: Sequence[_Row], data: DataConfig) -> bool:
    counts = Counter(len(set(map(label_key, row.labels or ()))) for row in rows)
    if max(counts, default=0) > 1 or (counts[0] and not isinstance(data.label_field, str)):
        return True
    if counts[0]:
        log.warning(
            f"no row has two labels, so an empty list is taken as unlabelled, in "
            f"{counted(counts[0], 'row')}. If it means none of the labels, add "
            "--set data.label_separator=';'."
        )
    return False


def _without(row: _Row, no_labels: set[str], has_several: bool) -> _Row:
    """The row, as an unlabelled one if what it has means no label."""
    is_unlabelled = set(row.labels) <= no_labels if row.labels else not has_several
    return row._replace(labels=None) if is_unlabelled else row


def _agreed(rows: list[_Row]) -> list[_Row]:
    """Where a text's rows disagree, only those with the labels that most of them have are kept."""
    votes: dict[bytes, Counter[frozenset[str]]] = {}
    ballots = [(text_key(row.text), frozenset(map(label_key, row.labels or ()))) for row in rows]
    for row, (key, labels) in zip(rows, ballots):
        if row.labels is not None:
            votes.setdefault(key, Counter())[labels] += 1
    kept = []
    places = []
    for row, (key, labels) in zip(rows, ballots):
        if row.labels is not None and 2 * votes[key][labels] <= sum(votes[key].values()):
            places.append(row.place.replace(", line ", ":").rpartition(os.sep)[2])
        else:
            kept.append(row)
    if places:
        log.warning(
            f"left out {counted(len(places), 'row')} whose text has other labels in "
            f"another row: {listed(places, 10)}. Put several labels in one row."
        )
    return kept
