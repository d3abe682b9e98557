"""The labelled rows of a run, and how they are split to score its classifier."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

import numpy as np

from skipthought.apps.classify.heads import HEADS, Head, OneLabel
from skipthought.base.reading import read_json
from skipthought.base.writing import write_json
from skipthought.text.repeats import find_originals

SPARE_ROWS = "spare"  # names their logits by each fold's network, among those of the parts
_FILE = "rows.json"
_FOLDS = 5
_FEW_TEXTS = 2500  # with fewer, the held-out rows would be too few to trust and too dear to lose
_HELD_OUT_SHARE = 0.08
_MOST_HELD_OUT = 2000
_EVERY_SPARE = 20
_LEAST_SPARE = 30
_MOST_SPARE = 200


class Rows(NamedTuple):
    texts: list[str]
    labels: list[Any]  # each a place among the labels' names or, for several labels, a list of them
    ids: list[str]

    def joined(self, other: Rows) -> Rows:
        return Rows(self.texts + other.texts, self.labels + other.labels, self.ids + other.ids)

    def picked(self, rows: np.ndarray) -> Rows:
        return Rows(*([column[row] for row in rows] for column in self))


class Fold(NamedTuple):
    """Places among some rows: those to learn from, and those to score on."""

    train: np.ndarray
    test: np.ndarray


NO_ROWS = Rows([], [], [])


class Labelled(NamedTuple):
    """With many labels, some rows are held out as `dev`. With few, all are cross-validated."""

    names: list[str]
    given: Rows  # the training rows that came with a label
    dev: Rows
    unlabelled: int  # how many rows came with none
    pool: list[str] = []  # a sample of their texts
    described: Rows = NO_ROWS  # a row for each of data.classes, which is learnt but never scored
    repeats: Rows = NO_ROWS  # of the held-out rows, which are therefore set aside with them
    cross_validation: Sequence[Fold] = ()
    guesses: Sequence[Rows] = ()  # for the pool: those of each fold, and last those of the model
    is_dev_named: bool = False  # whether `dev` is data.dev, which nothing may learn from
    head_name: str = OneLabel.name

    @property
    def head(self) -> Head:
        return HEADS[self.head_name](len(self.names))

    @property
    def train(self) -> Rows:
        """Those that the network learns from."""
        return self.given.joined(self.described).joined(
            self.guesses[-1] if self.guesses else NO_ROWS
        )

    @property
    def rows(self) -> Rows:
        """Every row that came with a label."""
        return self.given.joined(self.dev).joined(self.repeats)

    @property
    def learnt(self) -> np.ndarray:
        """The places among `rows` of those that the stored model learns from."""
        return np.arange(len((self.given if self.is_dev_named else self.rows).texts))

    @property
    def spare(self) -> np.ndarray:
        """Places in a large pool that get no guess, and so show how sure a model is of new text."""
        places = np.arange(0, len(self.pool), _EVERY_SPARE)[:_MOST_SPARE]
        return places if self.cross_validation and len(places) >= _LEAST_SPARE else places[:0]

    @property
    def folds(self) -> Sequence[Fold]:
        """Of `rows`. The held-out rows are a single fold."""
        if not self.dev.texts:
            return self.cross_validation
        given = np.arange(len(self.given.texts))
        return [Fold(given, len(given) + np.arange(len(self.dev.texts)))]

    @property
    def scored(self) -> Rows:
        """The test rows of all the folds."""
        return self.rows.picked(np.array([row for fold in self.folds for row in fold.test]))

    def by_fold(self) -> Iterator[Labelled]:
        """For each fold of the cross-validation, the same with its test rows held out."""
        for number, (train, test) in enumerate(self.cross_validation):
            yield self._replace(
                given=self.given.picked(train),
                dev=self.given.picked(test),
                cross_validation=(),
                guesses=self.guesses[number : number + 1],
            )

    def split(self) -> Labelled:
        """With rows held out of `given`, or with folds of it, unless the rows are too few."""
        rows = self.given
        groups, distinct, classes = _distinct(rows)
        spare = distinct[1:][np.diff(classes) == 0]  # each class keeps one
        if len(distinct) < _FEW_TEXTS:
            return self._replace(cross_validation=_folds(groups, distinct, classes))
        count = int(min(_HELD_OUT_SHARE * len(distinct), _MOST_HELD_OUT))
        held = np.sort(spare[np.linspace(0, len(spare), count, endpoint=False).astype(np.int64)])
        is_set_aside = np.isin(groups, held)
        repeats = np.setdiff1d(np.flatnonzero(is_set_aside), held)
        given = rows.picked(np.flatnonzero(~is_set_aside))
        return self._replace(given=given, dev=rows.picked(held), repeats=rows.picked(repeats))

    @classmethod
    def open(cls, folder: Path) -> Labelled:
        content = read_json(folder / _FILE)
        if "guessed" in content:  # format 4's runs had one set of guesses, and never learnt `dev`
            content.update(guesses=[content.pop("guessed")], is_dev_named=True)
        for name in content.keys() & {"given", "dev", "described", "repeats"}:
            content[name] = _stored_rows(*content[name])
        content["guesses"] = [_stored_rows(*rows) for rows in content["guesses"]]
        folds = [Fold(*map(np.array, fold)) for fold in content.pop("cross_validation", ())]
        return cls(**content, cross_validation=folds)

    def save(self, folder: Path) -> None:
        folds = [[rows.tolist() for rows in fold] for fold in self.cross_validation]
        write_json(folder / _FILE, {**self._asdict(), "cross_validation": folds})


def folds_of_every_row(rows: Rows) -> list[Fold]:
    """Each row is a test row once, in the same fold as its duplicates."""
    groups, distinct, _ = _distinct(rows)
    are_tested = (np.isin(groups, distinct[number::_FOLDS]) for number in range(_FOLDS))
    folds = (Fold(np.flatnonzero(~each), np.flatnonzero(each)) for each in are_tested)
    return [fold for fold in folds if len(fold.train) and len(fold.test)]


def _folds(groups: np.ndarray, distinct: np.ndarray, classes: np.ndarray) -> list[Fold]:
    """Duplicates share a fold, and are scored once. A class of one text is only learnt from."""
    scored = distinct[np.bincount(classes)[classes] > 1]
    tests = (scored[number::_FOLDS] for number in range(min(_FOLDS, len(scored))))
    return [Fold(np.flatnonzero(~np.isin(groups, test)), test) for test in tests]


def _distinct(rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's original; those originals class by class, in a random order; and their classes."""
    classes = _rarest_labels(rows.labels)
    # A text and its parts stay together whatever their labels, or one would sway the other's score.
    groups = find_originals(rows.texts)
    for label in np.setdiff1d(classes, classes[groups]):
        # All this class's texts are parts of other classes', and it needs rows to learn from.
        members = np.flatnonzero(classes == label)
        groups[members] = members[find_originals(rows.picked(members).texts)]
    distinct = np.random.RandomState(0).permutation(np.unique(groups))
    distinct = distinct[np.argsort(classes[distinct], kind="stable")]
    return groups, distinct, classes[distinct]


def _rarest_labels(labels: Sequence[Any]) -> np.ndarray:
    """The class by which each row is split. The rows that have none of the labels are class 0."""
    lists = [each if isinstance(each, list) else [each] for each in labels]
    counts = Counter(place for places in lists for place in places)
    rarest = [min(places, key=counts.__getitem__, default=-1) for places in lists]
    return np.array(rarest, np.int64) + 1


def _stored_rows(texts: list[str], labels: list[Any], ids: list[str] | None = None) -> Rows:
    """Format 4's runs kept no ids."""
    return Rows(texts, labels, ids or [""] * len(texts))
