"""Reads the user's files into a run's pile, and makes of the pile the rows to learn from."""

from __future__ import annotations

import itertools
from collections import Counter
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

import numpy as np

from skipthought.apps.classify.answer_tables import BEST_GUESS, as_reviewed
from skipthought.apps.classify.classes import MAX_LABELS, Classes, read_classes
from skipthought.apps.classify.heads import OneLabel, SeveralLabels
from skipthought.apps.classify.labelled import MOST_UNLABELLED, Labelled, Rows, random_sample
from skipthought.apps.classify.pile import NONE, Pile, Row, key_of
from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.base.schemas import as_list
from skipthought.config.schema import DataConfig
from skipthought.documents.charsets import check_not_utf8
from skipthought.documents.document import Document, NotATable, Reading, field_key, fields_of
from skipthought.documents.files import GIVEN_TEXTS, table_format
from skipthought.documents.labels import (
    check_not_flags,
    check_not_joined,
    label_key,
    label_names,
    marks_of_no_label,
)
from skipthought.documents.reading import read

MAX_LABELLED_CHARACTERS = 200_000_000
MAX_ROWS_TIMES_LABELS = 100_000_000


class _Given(NamedTuple):
    row: Row
    labels: list[str] | None
    file: str
    may_clear: bool = False  # whether its lack of a label takes back one that its file gave


class Addition:
    """A pile with what some files add to it. Nothing is written until all is known to be sound."""

    def __init__(self, run: Path, data: DataConfig) -> None:
        self.pile = Pile(run)
        self.rows = self.pile.stored_rows()
        self.entries: list[dict[str, Any]] = []
        self.new_texts = 0
        self._data = data
        self._batch = 1 + max((row.batch or 0 for row in self.rows.values()), default=-1)
        self._classes = read_classes(data)
        if list(self._classes.texts) != self.pile.listed:
            self._note({"listed": list(self._classes.texts)})

    def read(
        self,
        files: Sequence[Path],
        reading: Reading,
        needs_labels: bool,
        saved: DataConfig | None = None,
    ) -> None:
        """What a file says counts only if it is new, so a later correction stands.

        `saved` has the paths that the run has read before, whose columns need no check.
        """
        data = self._data
        needs_labels &= not data.classes or data.label_field != "label"
        checked = set(map(Path, as_list(saved.corpus) if saved else []))
        is_named = bool(files) and data.label_field != (saved.label_field if saved else "label")
        if data.classes and self._classes.topics:
            checked.update(Path(data.classes).parent.glob("documents.*"))
        given = _read_rows(files, data, reading, needs_labels, checked, is_named)
        before = dict(self.pile.current)
        given = _agreed(_without_blanks(given, [x.labels for x in before.values()], data))
        copies = self._copies(given)
        for each in given:
            self._add(each, each.file in copies)
        now = self.pile.current
        cleared = before.keys() - now.keys()
        if cleared:
            log.warning(f"{counted(len(cleared), 'text')} had a label, whose cell is now empty.")
        changed = [
            f"\n  {listed(new.labels)} ({new.place}) for {listed(old.labels)} ({old.place})"
            for old, new in ((old, now.get(key, old)) for key, old in before.items())
            if old.labels != new.labels
        ]
        if self._batch and (self.new_texts or self.entries):
            labels = counted(len(now.keys() - before.keys()), "label")
            log.info(
                f"Added {counted(self.new_texts, 'text')}, {labels} and "
                f"{counted(len(changed), 'correction')}. The run keeps all else that it had"
                + (f". The later label wins, such as:{''.join(changed[:5])}" if changed else "")
            )

    def _copies(self, given: list[_Given]) -> set[str]:
        """The new files whose labels are exactly those of an earlier file."""
        earlier: dict[str, dict[str, list[str]]] = {}
        new: dict[str, dict[str, list[str]]] = {}
        for (file, key), labels in self.pile.said.items():
            earlier.setdefault(file, {}).update({} if labels is None else {key: labels})
        for row, labels, file, _ in given:
            if labels is not None and file not in earlier:
                new.setdefault(file, {})[row.key] = labels
        copies = {file for file, own in new.items() if own in earlier.values()}
        for file in sorted(copies):
            log.warning(f"{file} only repeats an earlier file's labels, so it overrules none.")
        return copies

    def adopt(self, labelled: Labelled) -> None:
        """The rows of a run that an earlier release made, which had no pile."""
        texts, labels, ids = labelled.rows.picked(labelled.learnt)
        names = ([labelled.names[place] for place in np.ravel(each)] for each in labels)
        for text, own, id in itertools.zip_longest(texts + labelled.pool, names, ids):
            row = Row(key_of(text), text, id or "", "An earlier training")
            self._add(_Given(row, own, row.place))

    def write(self) -> None:
        if self.new_texts:
            self.pile.write_rows(self.rows)
        if self.entries:
            self.pile.write(self.entries)

    def _add(self, given: _Given, is_copy: bool = False) -> None:
        row, labels, file, may_clear = given
        known = self.rows.get(row.key)
        if not known or (known.batch is None and row.batch is not None):
            self.rows[row.key] = row._replace(batch=None if row.batch is None else self._batch)
            self.new_texts += 1
        if labels != self.pile.said.get((file, row.key)) and (labels is not None or may_clear):
            entry = {"key": row.key, "labels": labels, "place": row.place, "file": file}
            self._note({**entry, "is_copy": True} if is_copy else entry)

    def _note(self, entry: dict[str, Any]) -> None:
        self.entries.append(entry)
        self.pile.apply(entry)

    def labelled(
        self, dev_files: Sequence[Path], reading: Reading, needs_labels: bool, has_network: bool
    ) -> Labelled | None:
        """None while there are too few classes, unless it `needs_labels`."""
        data = self._data
        current = self.pile.current
        labels = {key: current[key].labels for key in self.rows if key in current}
        has_several = _has_several(list(labels.values()), data, rows_for_several(len(labels)))
        dev = _dev_rows(dev_files, data, reading, list(labels.values()))
        dev_keys = {each.row.key for each in dev}
        pool = sorted(self.rows.keys() - labels.keys() - dev_keys)
        if labels.keys() - dev_keys:
            labels = {key: own for key, own in labels.items() if key not in dev_keys}
        labels = {key: own or ([] if has_several else [NONE]) for key, own in labels.items()}
        given = [
            _Given(self.rows[key]._replace(place=current[key].place), own, "")
            for key, own in labels.items()
        ]
        if not has_several:
            given, dev = _with_one_label(given, dev)
        spellings = [label for each in given for label in each.labels or ()]
        classes = self._classes
        class_names = list(map(self.pile.renamed, classes.texts))
        if len(set(map(label_key, [*spellings, *class_names]))) < 2 and not needs_labels:
            return None
        _check_limits(given, data)
        if data.label_separator == "auto":
            check_not_joined(spellings)
        names = label_names(spellings, class_names, is_a_start=len(pool) > len(given))
        texts = [self.rows[key].text for key in pool[:MOST_UNLABELLED]]
        described, texts = self._described(classes, given, texts)
        used = {label_key(label) for each in given + described for label in each.labels or ()}
        if len(used) > 1:  # a topic that has made way may have no rows left
            names = [name for name in names if label_key(name) in used]
        places = {label_key(name): place for place, name in enumerate(names)}

        def numbered(given: Sequence[_Given]) -> Rows:
            own = [_label_places(each, places, has_several) for each in given]
            return Rows([each.row.text for each in given], own, [each.row.id for each in given])

        dev = [x._replace(labels=list(map(self.pile.renamed, x.labels or ()))) for x in dev]
        labelled = Labelled(
            names,
            numbered(given),
            numbered(dev),
            len(pool),
            texts,
            numbered(described),
            is_dev_named=bool(dev),
            head_name=(SeveralLabels if has_several else OneLabel).name,
            places={each.row.key: each.row.place for each in dev + given},
        )
        if dev:
            return labelled._replace(sampled=len(self.rows), all_texts=len(self.rows))
        sample = random_sample(list(self.rows.values()), list(labels))
        labelled = labelled.split(sample, has_network)
        if needs_labels and not labelled.folds and not described:
            raise UserError(
                f"The labelled rows have only {counted(len(given), 'different text')}, too few to "
                "hold any out. Add rows, or name other labelled rows as data.dev."
            )
        return labelled

    def _described(
        self, classes: Classes, given: list[_Given], pool: list[str]
    ) -> tuple[list[_Given], list[str]]:
        """The rows that stand for data.classes, and the texts that are then left unlabelled."""
        found = {text: name for name, text in classes.texts.items()}
        if classes.topics:
            own = {each.row.text: each.labels or [] for each in given}
            found = classes.topics.examples(pool, own, self.pile.renamed)
            pool = pool if own else []  # the rest are of topics that were dropped
        described = [
            _Given(Row("", text, "", ""), [self.pile.renamed(name)], "")
            for text, name in found.items()
        ]
        return described, [text for text in pool if text not in found]


def _read_rows(
    files: Sequence[Path],
    data: DataConfig,
    reading: Reading,
    needs_labels: bool,
    known: set[Path],
    is_named: bool = False,
) -> list[_Given]:
    given: list[_Given] = []
    columns: dict[Path | None, dict[str, None]] = {}  # of each table
    label_keys = set(map(field_key, as_list(data.label_field)))
    with_texts = set()
    documents = read(files, reading, is_logged=False)
    reviewed = as_reviewed(documents, reading, known)
    for file, of_file in itertools.groupby(reviewed, lambda x: x.file):
        assert file
        is_given = file.name.startswith(GIVEN_TEXTS)
        source = "Python" if is_given else str(file)
        start = len(given)
        for number, (document, place) in enumerate(_with_places(of_file, file), 1):
            fields = fields_of(document.cells) if BEST_GUESS in document.fields else document.fields
            if document.cells or document.labels:
                columns.setdefault(file, {}).update(dict.fromkeys(fields))
            text = document.text.strip()
            id = document.id or str(number if document.line else file)
            place = f"Item {id}" if is_given else place
            is_pick = "guess" in fields and label_keys <= fields.keys()
            row = Row(key_of(text), text, id, place, None if is_pick else 0)
            may_clear = label_keys <= fields.keys() and BEST_GUESS not in fields and not is_given
            labels = None if document.labels is None else list(document.labels)
            given += [_Given(row, labels, source, may_clear)] if text else []
        if len(given) > start:
            with_texts.add(file)
        if file not in reading.in_folders and not is_given:
            cells = (cell for x in given[start:] for cell in [x.row.text, *(x.labels or ())])
            check_not_utf8(cells, reading, file)
        if "guess" in columns.get(file, ()) and all(x.labels is None for x in given[start:]):
            log.warning(f"{file} has no labels. Fill in {data.label_field!r}: 'guess' is not read.")
    empty = [file.name for file in files if file not in known and file not in with_texts]
    if empty:
        log.warning(f"found no text in {listed(empty)}.")
    if "fasttext" not in map(documents.format_of, documents.files):
        _check_columns(files, columns, data, needs_labels, known, is_named)
    check_not_flags([each.labels or () for each in given])
    return given


def _with_places(documents: Iterator[Document], file: Path) -> Iterator[tuple[Document, str]]:
    """A table's rows are numbered as in a spreadsheet, where a line break starts no new row."""
    format = table_format(file)
    unit = "row" if format in ("csv", "xlsx") else "line"
    breaks = 0
    for document in documents:
        line = document.line
        yield document, f"{file.name}, {unit} {line - breaks}" if line else file.name
        if format == "csv":
            breaks += sum(str(cell).count("\n") for _, cell in document.cells)


def _check_columns(
    files: Sequence[Path],
    columns: dict[Path | None, dict[str, None]],
    data: DataConfig,
    needs_labels: bool,
    known: set[Path],
    is_named: bool,
) -> None:
    """A table may lack the labels' column only if it has no other that could hold its labels.

    `is_named` if the user has only now named that column. Then some table must have it.
    """
    keys = list(map(field_key, as_list(data.label_field)))
    with_column = [names for names in columns.values() if names.keys() >= set(keys)]
    labelled = with_column + [names for names in columns.values() if BEST_GUESS in names]
    if (needs_labels and not labelled) or (is_named and not with_column):
        fields = list(dict.fromkeys(name for names in columns.values() for name in names))
        missing = next((key for key in keys if key not in fields), keys[0])
        found = f"The fields are {listed(fields, 20)}" if fields else "Give a table that has rows"
        raise NotATable(
            f"data.label_field: no row of {listed([x.name for x in files])} has {missing!r}. "
            f"{found}. Name the labels' column with --set data.label_field=NAME or, with no labels "
            "yet, name none and give the file by --add."
        )
    sound = [*labelled, *(names for file, names in columns.items() if file in known)]
    for file, names in columns.items() if sound else ():
        others = [name for name in names if name not in {"id", "_id"}.union(*sound)]
        if others and not names.keys() >= set(keys):
            raise UserError(
                f"{file} has no column {keys[0]!r}, but it has {listed(others)}. If one of those "
                f"holds its labels, rename it. If its rows have none, add an empty {keys[0]!r}."
            )


def _check_limits(given: list[_Given], data: DataConfig) -> None:
    kinds = {label_key(label): label for each in given for label in each.labels or ()}
    if len(kinds) > MAX_LABELS:
        raise UserError(
            f"data.label_field: {data.label_field!r} has more than {MAX_LABELS:,} different "
            f"values, such as {kinds.popitem()[1]!r}. Name a column of classes, and not of ids "
            "or measurements."
        )
    characters = sum(len(each.row.text) for each in given)
    if characters > MAX_LABELLED_CHARACTERS or len(given) * len(kinds) > MAX_ROWS_TIMES_LABELS:
        raise UserError(
            f"The labelled rows are over the limit of {MAX_LABELLED_CHARACTERS:,} characters, "
            f"or of {MAX_ROWS_TIMES_LABELS:,} rows times labels. Train on a sample of them."
        )


def _dev_rows(
    files: Sequence[Path], data: DataConfig, reading: Reading, known: list[list[str]]
) -> list[_Given]:
    try:
        given = _read_rows(files, data, reading, needs_labels=True, known=set()) if files else []
    except NotATable:
        log.info("data.dev has no labels, so the classifier is scored on rows of data.corpus")
        return []
    return [each for each in _without_blanks(given, known, data) if each.labels is not None]


def _label_places(given: _Given, places: dict[str, int], has_several: bool) -> Any:
    """Only a row of data.dev can fail."""
    for label in given.labels or ():
        if label_key(label) not in places:
            raise UserError(f"data.dev has the label {label!r}, which no row of data.corpus has.")
    found = sorted({places[label_key(label)] for label in given.labels or ()})
    return found if has_several else found[0]


def rows_for_several(labelled_rows: int) -> float:
    """So many rows must have several labels, for the model to give several.

    A sigmoid for each label is far less accurate with few rows, so a stray row must not decide.
    """
    return max(1, min(labelled_rows / 10, 50))


def _has_several(rows: list[list[str]], data: DataConfig, least: float = 1) -> bool:
    counts = [len(set(map(label_key, labels))) for labels in rows]
    are_flags = 0 in counts and not isinstance(data.label_field, str)
    are_many = sum(count > 1 for count in counts) >= least
    return data.label_separator not in ("auto", None) or are_many or are_flags


def _with_one_label(given: list[_Given], dev: list[_Given]) -> tuple[list[_Given], list[_Given]]:
    """A row that has several keeps its rarest, which has the most need of it."""
    counts = Counter(label_key(label) for each in given for label in each.labels or ())
    places = [x.row.place for x in given + dev if len(set(map(label_key, x.labels or ()))) > 1]
    if places:
        log.warning(
            f"so few rows have several labels that the model gives each text one. It takes the "
            f"rarest label of {counted(len(places), 'row')}: {'; '.join(places[:5])}. For several "
            "labels a text, label more rows so, or add --set data.label_separator=';'."
        )

    def with_rarest(each: _Given) -> _Given:
        rarest_first = sorted(each.labels or (), key=lambda label: counts[label_key(label)])
        return each._replace(labels=rarest_first[:1] or [NONE])

    return list(map(with_rarest, given)), list(map(with_rarest, dev))


def _without_blanks(given: list[_Given], known: list[list[str]], data: DataConfig) -> list[_Given]:
    """A row is unlabelled if what it has means no label. `known` are the run's other labels."""
    rows = known + [each.labels for each in given if each.labels is not None]
    marks = set() if data.classes else marks_of_no_label(list(itertools.chain(*rows)))
    has_several = _has_several(rows, data)
    empty = sum(each.labels == [] for each in given)
    if empty and not has_several:
        log.warning(
            f"no row has two labels, so an empty list is taken as unlabelled, in "
            f"{counted(empty, 'row')}. If it means none of the labels, add "
            "--set data.label_separator=';'."
        )
    are_blank = (set(x.labels) <= marks if x.labels else not has_several for x in given)
    return [x._replace(labels=None) if is_blank else x for x, is_blank in zip(given, are_blank)]


def _agreed(given: list[_Given]) -> list[_Given]:
    """One for each text of a file. If its rows disagree, it has the labels that most have."""
    copies: dict[tuple[str, str], list[_Given]] = {}
    for each in given:
        copies.setdefault((each.file, each.row.key), []).append(each)
    kept = []
    places = []
    for rows in copies.values():
        votes = [(x, frozenset(map(label_key, x.labels))) for x in rows if x.labels is not None]
        counts = Counter(vote for _, vote in votes)
        places += [x.row.place for x, vote in votes if 2 * counts[vote] <= len(votes)]
        winners = (x for x, vote in votes if 2 * counts[vote] > len(votes))
        kept.append(next(winners, rows[0]._replace(labels=None)))
    if places:
        log.warning(
            f"left out {counted(len(places), 'label')} whose text has others in the same file: "
            f"{'; '.join(places[:10])}. Put several labels in one row."
        )
    return kept
