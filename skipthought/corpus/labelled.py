"""The labelled rows of a run, and how they are split to score its classifier."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

import numpy as np

from skipthought.config.schema import DataConfig
from skipthought.documents.document import NotATable, field_key
from skipthought.documents.labels import label_key, label_names
from skipthought.documents.reading import read
from skipthought.files.reading import Reservoir, read_json
from skipthought.files.writing import write_json
from skipthought.modeling.heads import HEADS
from skipthought.modeling.heads.base import Head
from skipthought.modeling.heads.one_label import OneLabel
from skipthought.system.console import counted, listed, log
from skipthought.system.errors import UserError
from skipthought.text.repeats import find_originals

LABELLED_PART = "labels"  # its folder in a run's prepared/
_FILE = "rows.json"
_FOLDS = 5
_FEW_TEXTS = 2500  # with fewer, the held-out rows would be too few to trust and too dear to lose
_HELD_OUT_SHARE = 0.08
_MOST_HELD_OUT = 2000
_MOST_UNLABELLED = 20_000  # that are kept, for a teacher to label
MAX_LABELS = 1000
MAX_LABELLED_CHARACTERS = 200_000_000
MAX_ROWS_TIMES_LABELS = 100_000_000


class Rows(NamedTuple):
    texts: list[str]
    labels: list[int]  # places among the labels' names

    def joined(self, other: Rows) -> Rows:
        return Rows(self.texts + other.texts, self.labels + other.labels)

    def picked(self, rows: np.ndarray) -> Rows:
        return Rows([self.texts[row] for row in rows], [self.labels[row] for row in rows])


class Fold(NamedTuple):
    """Places among some rows: those to learn from, and those to score on."""

    train: np.ndarray
    test: np.ndarray


_NO_ROWS = Rows([], [])


class Labelled(NamedTuple):
    """With many labels, some rows are held out as `dev`. With few, all are cross-validated."""

    names: list[str]
    given: Rows  # the training rows that came with a label
    dev: Rows
    unlabelled: int  # how many rows came with none
    guessed: Rows = _NO_ROWS  # those of them that a teacher labelled
    repeats: Rows = _NO_ROWS  # of the held-out rows, which are therefore not learnt from
    cross_validation: Sequence[Fold] = ()
    fold_guesses: Sequence[list[int]] = ()  # the teacher's labels, without each fold's test rows
    head_name: str = OneLabel.name

    @property
    def head(self) -> Head:
        return HEADS[self.head_name](len(self.names))

    @property
    def train(self) -> Rows:
        return self.given.joined(self.guessed)

    @property
    def rows(self) -> Rows:
        """Every row that came with a label."""
        return self.given.joined(self.dev).joined(self.repeats)

    @property
    def folds(self) -> Sequence[Fold]:
        """Of `rows`. The held-out rows are a single fold."""
        given = np.arange(len(self.given.texts))
        return self.cross_validation or [Fold(given, len(given) + np.arange(len(self.dev.texts)))]

    @property
    def scored(self) -> Rows:
        """The test rows of all the folds."""
        return self.rows.picked(np.concatenate([fold.test for fold in self.folds]))

    def by_fold(self) -> Iterator[Labelled]:
        """For each fold of the cross-validation, the same with its test rows held out."""
        for number, (train, test) in enumerate(self.cross_validation):
            guesses = self.fold_guesses[number] if self.fold_guesses else []
            guessed = Rows(self.guessed.texts, guesses)
            given = self.given.picked(train)
            dev = self.given.picked(test)
            yield self._replace(given=given, dev=dev, guessed=guessed, cross_validation=())

    @classmethod
    def open(cls, folder: Path) -> Labelled:
        content = read_json(folder / _FILE)
        for name in content.keys() & {"given", "dev", "guessed", "repeats"}:
            content[name] = Rows(*content[name])
        folds = [Fold(*map(np.array, fold)) for fold in content.pop("cross_validation", ())]
        return cls(**content, cross_validation=folds)

    def save(self, folder: Path) -> None:
        folds = [[rows.tolist() for rows in fold] for fold in self.cross_validation]
        write_json(folder / _FILE, {**self._asdict(), "cross_validation": folds})


def read_labelled(
    files: Sequence[Path], dev_files: Sequence[Path], data: DataConfig
) -> tuple[Labelled, list[str]]:
    """The labelled rows, and a sample of the unlabelled texts."""
    texts = []
    labels = []
    unlabelled = Reservoir(_MOST_UNLABELLED)
    for text, label in _labelled_texts(files, data):
        if label:
            texts.append(text)
            labels.append(label)
        else:
            unlabelled.add(text)
    names = label_names(labels)
    places = {label_key(name): place for place, name in enumerate(names)}
    rows = Rows(texts, [places[label_key(label)] for label in labels])
    labelled = Labelled(names, rows, _dev_rows(dev_files, data, places), unlabelled.seen)
    if not labelled.dev.texts:
        labelled = _split(labelled)
    return labelled, unlabelled.items


def _labelled_texts(files: Sequence[Path], data: DataConfig) -> Iterator[tuple[str, str | None]]:
    """Each document's text, and its label if it has one."""
    key = field_key(data.label_field or "")
    fields: dict[str, None] = {}
    kinds = set()
    rows = 0
    characters = 0
    for document in read(files, data.reading, is_logged=False):
        fields.update(dict.fromkeys(document.fields))
        if document.is_blank:
            continue
        text = "\n\n".join(document.paragraphs)
        label = next(iter(document.labels), None)
        if label:
            kinds.add(label_key(label))
            rows += 1
            characters += len(text)
        if len(kinds) > MAX_LABELS:
            raise UserError(
                f"data.label_field: {key!r} has more than {MAX_LABELS:,} different values, such as "
                f"{label!r}. Name a column of classes, and not of ids or measurements."
            )
        if characters > MAX_LABELLED_CHARACTERS or rows * len(kinds) > MAX_ROWS_TIMES_LABELS:
            raise UserError(
                f"The labelled rows are over the limit of {MAX_LABELLED_CHARACTERS:,} characters, "
                f"or of {MAX_ROWS_TIMES_LABELS:,} rows times labels. Train on a sample of them."
            )
        yield text, label
    if key not in fields:
        found = (
            f"The fields are {listed(list(fields), 20)}" if fields else "Give a table that has rows"
        )
        raise NotATable(f"data.label_field: no row of {files[0].name} has {key!r}. {found}.")


def _dev_rows(files: Sequence[Path], data: DataConfig, places: dict[str, int]) -> Rows:
    if not files:
        return Rows([], [])
    try:
        rows = [(text, label) for text, label in _labelled_texts(files, data) if label]
    except NotATable:
        log.info("data.dev has no labels, so the classifier is scored on rows of data.corpus")
        rows = []
    for _, label in rows:
        if label_key(label) not in places:
            raise UserError(f"data.dev has the label {label!r}, which no row of data.corpus has.")
    return Rows([text for text, _ in rows], [places[label_key(label)] for _, label in rows])


def cross_validation(rows: Rows) -> list[Fold]:
    """Duplicates share a fold, and are scored once. A class of one text is only learnt from."""
    groups, distinct = _distinct(rows)
    labels = np.array(rows.labels)[distinct]
    scored = distinct[np.bincount(labels)[labels] > 1]
    tests = (scored[number::_FOLDS] for number in range(min(_FOLDS, len(scored))))
    return [Fold(np.flatnonzero(~np.isin(groups, test)), test) for test in tests]


def _split(labelled: Labelled) -> Labelled:
    rows = labelled.given
    groups, distinct = _distinct(rows)
    spare = distinct[1:][np.diff(np.array(rows.labels)[distinct]) == 0]  # each class keeps one
    if not len(spare):
        raise UserError(
            f"The labelled rows have only {counted(len(distinct), 'different text')}, too few to "
            "hold any out. Add rows, or name other labelled rows as data.dev."
        )
    if len(distinct) < _FEW_TEXTS:
        return labelled._replace(cross_validation=cross_validation(rows))
    count = int(min(_HELD_OUT_SHARE * len(distinct), _MOST_HELD_OUT))
    held = np.sort(spare[np.linspace(0, len(spare), count, endpoint=False).astype(np.int64)])
    is_left_out = np.isin(groups, held)
    repeats = np.setdiff1d(np.flatnonzero(is_left_out), held)
    if len(repeats):
        log.info(f"Left out {counted(len(repeats), 'repeat')} of the held-out rows, or their parts")
    given = rows.picked(np.flatnonzero(~is_left_out))
    return labelled._replace(given=given, dev=rows.picked(held), repeats=rows.picked(repeats))


def _distinct(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each row's original, and those originals class by class, in a random order."""
    labels = np.array(rows.labels)
    # A text and its parts stay together whatever their labels, or one would sway the other's score.
    groups = find_originals(rows.texts)
    for label in np.setdiff1d(labels, labels[groups]):
        # All this class's texts are parts of other classes', and it needs rows to learn from.
        members = np.flatnonzero(labels == label)
        groups[members] = members[find_originals(rows.picked(members).texts)]
    distinct = np.random.RandomState(0).permutation(np.unique(groups))
    return groups, distinct[np.argsort(labels[distinct], kind="stable")]
