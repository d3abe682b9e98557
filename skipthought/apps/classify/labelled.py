"""The labelled rows of a run, and how they are split to score its classifier."""

from __future__ import annotations

import math
from collections import Counter
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

from skipthought.apps.classify.heads import HEADS, Head, OneLabel
from skipthought.apps.classify.pile import Row
from skipthought.base.reading import read_json
from skipthought.base.writing import write_json
from skipthought.text.repeats import find_originals

MOST_UNLABELLED = 20_000  # that labels spread among, and that are picked from
MANY_TEXTS = 2500  # with fewer, the held-out rows would be too few to trust and too dear to lose
_FILE = "rows.json"
_FOLDS = 5
_HELD_OUT_SHARE = 0.08
_LEAST_HELD_OUT = 200  # or a fold's worth, if that is fewer
_MOST_HELD_OUT = 2000
_LEAST_RANDOM = 30  # rows, for any claim about the pile
_LEAST_COVERED = 0.25  # of the pile, by the sample of its earlier texts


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


class Sample(NamedTuple):
    """The labelled rows that were drawn at random."""

    rows: Sequence[int] = ()  # places among the labelled rows. None, while they are too few
    texts: int = 0  # how many of the pile's they were drawn from
    all_texts: int = 0
    more_rows: int = 0  # that need a label first


NO_ROWS = Rows([], [], [])


class Labelled(NamedTuple):
    """With many labels, or a network, some rows are held out as `dev`. Else all are in folds."""

    names: list[str]
    given: Rows  # the training rows that came with a label
    dev: Rows
    unlabelled: int  # how many rows came with none
    pool: list[str] = []  # a sample of their texts
    described: Rows = NO_ROWS  # a row for each of data.classes, which is learnt but never scored
    repeats: Rows = NO_ROWS  # of the held-out rows, which are therefore set aside with them
    cross_validation: Sequence[Fold] = ()
    guessed: Rows = NO_ROWS  # of the pool, for the network
    is_dev_named: bool = False  # whether `dev` is data.dev, which nothing may learn from
    head_name: str = OneLabel.name
    places: Mapping[str, str] = {}  # where each label came from, by the key of its text
    sampled: int = 0  # how many texts the scored rows are a random sample of, if they are one
    all_texts: int = 0  # that might have been drawn, if some came after the sample
    more_rows: int = 0  # if they are none, how many more must be drawn and labelled

    @property
    def head(self) -> Head:
        return HEADS[self.head_name](len(self.names))

    @property
    def train(self) -> Rows:
        """Those that the network learns from."""
        return self.given.joined(self.described).joined(self.guessed)

    @property
    def rows(self) -> Rows:
        """Every row that came with a label."""
        return self.given.joined(self.dev).joined(self.repeats)

    @property
    def learnt(self) -> np.ndarray:
        """The places among `rows` of those that the stored model learns from."""
        return np.arange(len((self.given if self.is_dev_named else self.rows).texts))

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

    def split(self, sample: Sample | None = None, has_network: bool = False) -> Labelled:
        """With rows held out of `given`, or with folds of it. Only a sample's rows are scored."""
        rows = self.given
        drawn, sampled, all_texts, more_rows = sample or Sample()
        labelled = self._replace(sampled=sampled, all_texts=all_texts, more_rows=more_rows)
        if not rows.texts:
            return labelled
        groups, distinct, classes = _distinct(rows)
        holds_out = has_network or len(distinct) >= MANY_TEXTS  # a network is trained only once
        tested = distinct[np.bincount(classes)[classes] > 1]  # a class of one is only learnt
        if drawn and self.unlabelled:
            firsts = {groups[row]: row for row in reversed(drawn)}
            tested = np.array([firsts[group] for group in distinct if group in firsts])
        elif holds_out:
            tested = distinct[1:][np.diff(classes) == 0]  # each class keeps one
        if not holds_out:
            tests = (tested[number::_FOLDS] for number in range(min(_FOLDS, len(tested))))
            folds = [Fold(np.flatnonzero(~np.isin(groups, groups[x])), x) for x in tests]
            return labelled._replace(cross_validation=folds)
        least = min(math.ceil(len(distinct) / _FOLDS), _LEAST_HELD_OUT)
        count = int(min(max(_HELD_OUT_SHARE * len(distinct), least), _MOST_HELD_OUT, len(tested)))
        held = np.sort(tested[np.linspace(0, len(tested), count, endpoint=False).astype(np.int64)])
        is_set_aside = np.isin(groups, groups[held])
        repeats = np.setdiff1d(np.flatnonzero(is_set_aside), held)
        given = rows.picked(np.flatnonzero(~is_set_aside))
        return labelled._replace(given=given, dev=rows.picked(held), repeats=rows.picked(repeats))

    @classmethod
    def open(cls, folder: Path) -> Labelled:
        content = read_json(folder / _FILE)
        content.setdefault("is_dev_named", True)  # format 4's runs never learnt `dev`
        for guesses in content.pop("guesses", ()):  # format 5's kept each fold's, and then its own
            content["guessed"] = guesses
        for name in content.keys() & {"given", "dev", "described", "repeats", "guessed"}:
            content[name] = _stored_rows(*content[name])
        folds = [Fold(*map(np.array, fold)) for fold in content.pop("cross_validation", ())]
        return cls(**content, cross_validation=folds)

    def save(self, folder: Path) -> None:
        folds = [[rows.tolist() for rows in fold] for fold in self.cross_validation]
        write_json(folder / _FILE, {**self._asdict(), "cross_validation": folds})


def random_sample(pile: Sequence[Row], labelled_keys: Sequence[str]) -> Sample:
    """The labelled start of the pile, in the order of its keys. A few rows may have been skipped.

    New texts leave gaps in it. Until those are labelled, the sample of the earlier texts serves.
    """
    places = {key: place for place, key in enumerate(labelled_keys)}
    batches = sorted((row.key, row.batch) for row in pile if row.batch is not None)
    more_rows = 0
    for last in sorted({batch for _, batch in batches}, reverse=True):
        order = np.array([places.get(key, -1) for key, batch in batches if batch <= last])
        if len(order) < _LEAST_COVERED * len(batches):
            break
        gaps = np.cumsum(order < 0)
        end = np.flatnonzero(gaps <= 2 + np.arange(len(order)) / 20).max() + 1
        drawn = [place for place in order[:end].tolist() if place >= 0]
        needed = min(_LEAST_RANDOM, len(order)) - len(drawn)
        if needed <= 0:
            return Sample(drawn, len(order), len(batches))
        more_rows = more_rows or needed
    return Sample(more_rows=more_rows or _LEAST_RANDOM)


def folds_of_every_row(rows: Rows) -> list[Fold]:
    """Each row is a test row once, in the same fold as its duplicates."""
    groups, distinct, _ = _distinct(rows)
    are_tested = (np.isin(groups, distinct[number::_FOLDS]) for number in range(_FOLDS))
    folds = (Fold(np.flatnonzero(~each), np.flatnonzero(each)) for each in are_tested)
    return [fold for fold in folds if len(fold.train) and len(fold.test)]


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
