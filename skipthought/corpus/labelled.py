"""The labelled rows of a run: those that it learns from, and those that are held out."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple, Sequence

import numpy as np

from skipthought.config.schema import DataConfig
from skipthought.corpus.labels import label_key, label_names, labelled_texts
from skipthought.files.reading import Reservoir, read_json
from skipthought.files.records import NotATable
from skipthought.files.writing import write_json
from skipthought.system.console import counted, log
from skipthought.system.errors import UserError
from skipthought.text.repeats import originals

LABELLED_PART = "labels"  # its folder in a run's prepared/
_FILE = "rows.json"
_HELD_OUT_SHARE, _LEAST_HELD_OUT, _MOST_HELD_OUT = 0.08, 60, 2000
_MOST_UNLABELLED = 20_000  # that are kept, for a teacher to label


class Rows(NamedTuple):
    texts: list[str]
    labels: list[int]  # places among the labels' names

    def joined(self, other: Rows) -> Rows:
        return Rows(self.texts + other.texts, self.labels + other.labels)

    def picked(self, is_chosen: np.ndarray) -> Rows:
        rows = np.flatnonzero(is_chosen)
        return Rows([self.texts[row] for row in rows], [self.labels[row] for row in rows])


class Labelled(NamedTuple):
    names: list[str]
    given: Rows  # the training rows that came with a label
    dev: Rows
    unlabelled: int  # how many rows came with none
    guessed: Rows = Rows([], [])  # those of them that a teacher labelled

    @property
    def train(self) -> Rows:
        return self.given.joined(self.guessed)

    @classmethod
    def open(cls, folder: Path) -> Labelled:
        content = read_json(folder / _FILE)
        rows = {name: Rows(*content[name]) for name in ("given", "dev", "guessed")}
        return cls(**{**content, **rows})

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self._asdict())


def read_labelled(
    files: Sequence[Path], dev_files: Sequence[Path], data: DataConfig
) -> tuple[Labelled, list[str]]:
    """The labelled rows, and a sample of the unlabelled texts."""
    texts, labels, unlabelled = [], [], Reservoir(_MOST_UNLABELLED)
    for text, label in labelled_texts(files, data):
        if label:
            texts.append(text)
            labels.append(label)
        else:
            unlabelled.add(text)
    names = label_names(labels)
    places = {label_key(name): place for place, name in enumerate(names)}
    rows = Rows(texts, [places[label_key(label)] for label in labels])
    dev = _dev_rows(dev_files, data, places)
    train, dev = (rows, dev) if dev.texts else _held_out(rows)
    return Labelled(names, train, dev, unlabelled.seen), unlabelled.items


def _dev_rows(files: Sequence[Path], data: DataConfig, places: dict[str, int]) -> Rows:
    try:
        rows = (
            [(text, label) for text, label in labelled_texts(files, data) if label] if files else []
        )
    except NotATable:
        log.info("data.dev has no labels, so some labelled rows of data.corpus are held out")
        rows = []
    for _, label in rows:
        if label_key(label) not in places:
            raise UserError(f"data.dev has the label {label!r}, which no row of data.corpus has.")
    return Rows([text for text, _ in rows], [places[label_key(label)] for _, label in rows])


def _held_out(rows: Rows) -> tuple[Rows, Rows]:
    """Each class gives its share, and keeps a row. A held-out text's repeats are left out."""
    groups, labels = originals(*rows), np.array(rows.labels)
    distinct = np.random.RandomState(0).permutation(np.unique(groups))
    wanted = np.clip(_HELD_OUT_SHARE * len(distinct), _LEAST_HELD_OUT, _MOST_HELD_OUT)
    distinct = distinct[np.argsort(labels[distinct], kind="stable")]
    spare = distinct[1:][np.diff(labels[distinct]) == 0]  # all but the first of each class
    count = int(min(wanted, len(distinct) / 4, len(spare)))
    if not count:
        raise UserError(
            f"The labelled rows have only {counted(len(distinct), 'different text')}, too few to "
            "hold any out. Add rows, or name other labelled rows as data.dev."
        )
    held = spare[np.linspace(0, len(spare), count, endpoint=False).astype(np.int64)]
    is_left_out = np.isin(groups, held)
    repeats = is_left_out.sum() - len(held)
    if repeats:
        log.info(f"Left out {counted(repeats, 'repeat')} of the held-out rows, or parts of them")
    return rows.picked(~is_left_out), rows.picked(np.isin(np.arange(len(groups)), held))
