"""The labelling page's routes. Only the run holds the labels, so every tab sees the same."""

import itertools
import re
import threading
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Dict, List, Mapping, Optional, Set, Tuple

from fastapi.responses import Response

from skipthought.apps.classify.answer_tables import added_columns, with_answer
from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.classify.label_reading import rows_for_several
from skipthought.apps.classify.pile import NONE, Pile, Row
from skipthought.apps.serve.learner import Learner
from skipthought.apps.serve.server import Route
from skipthought.base.console import printable
from skipthought.base.errors import UserError
from skipthought.base.schemas import Section, as_list
from skipthought.documents.document import Cells, Document
from skipthought.documents.labels import as_label, label_key
from skipthought.documents.writing import write_table
from skipthought.model.runtime import load_runtime
from skipthought.model.storage.run import Run
from skipthought.training.settings import saved_config

Answer = Dict[str, Any]
Labels = Dict[str, List[str]]  # by a row's key

_HELD_SECONDS = 300  # for which a tab's row is offered to no other tab
_LISTED = 50
_EXCERPT_CHARACTERS = 240


class NextRequest(Section):
    tab: str
    skipped: Set[str] = set()


class RowRequest(Section):
    key: str


class LabelRequest(RowRequest):
    labels: Optional[List[str]]  # None takes them away, and an empty list is none of the classes
    before: Optional[List[str]] = None  # the labels that the tab showed


class ClassRequest(Section):
    name: str
    old: Optional[str] = None  # with it the class is renamed, and without it added


class ListRequest(Section):
    query: str = ""
    label: Optional[str] = None
    is_labelled: Optional[bool] = None
    offset: int = 0


class Labelling:
    def __init__(self, run: Path, name: str) -> None:
        self._run = Run(run)
        self._name = name
        self._pile = Pile(run)
        self._learner = Learner(run)
        self._lock = threading.RLock()
        self._version: Any = (None, None)  # of the pile, when these three were read
        self._rows: Dict[str, Row] = {}
        self._labels: Labels = {}
        self._classes: List[str] = []
        self._queue: Dict[str, bool] = {}  # each row to ask, with whether it is drawn at random
        self._drawn: Set[str] = set()  # every row that was drawn at random
        self._reviewed: Set[str] = set()  # the rows whose labels were given a second time
        self._held: Dict[str, Tuple[str, float]] = {}  # each tab's row, and since when
        self._catch_up()

    def routes(self) -> List[Route]:
        return [
            Route("/status", self.status),
            Route("/next", self.next_row, NextRequest, writes=True),
            Route("/row", self.row, RowRequest),
            Route("/search", self.search, ListRequest),
            Route("/doubtful", self.doubtful),
            Route("/label", self.label, LabelRequest, writes=True),
            Route("/class", self.name_class, ClassRequest, writes=True),
            Route("/answers.{suffix}", self.answers),
        ]

    def status(self) -> Answer:
        labels = self._catch_up()
        counts = Counter(itertools.chain(*labels.values()))
        learner = self._learner
        return {
            "name": self._name,
            "total": len(self._rows),
            "labelled": len(labels),
            "classes": [{"name": name, "count": counts[name]} for name in self._classes],
            "has_several": _has_several(labels),
            "with_several": _count_with_several(labels),
            "is_learning": learner.version != self._version,
            "failure": learner.failure,
            "scores": learner.round.scores if learner.round else {},
        }

    def next_row(self, asked: NextRequest) -> Optional[Answer]:
        """A list of picks is spread over the pile, so it is followed to its end before the next.

        With no list, the pile's own order is a random draw. Another tab's row comes last.
        """
        with self._lock:
            labels = self._catch_up()
            self._held.pop(asked.tab, None)
            since = time.monotonic() - _HELD_SECONDS
            held = {key for key, start in self._held.values() if start > since}

            def is_open(key: str) -> bool:
                return key in self._rows and key not in labels and key not in asked.skipped

            if self._learner.round and not any(map(is_open, self._queue.keys() - held)):
                self._queue = dict(self._learner.round.next_rows)
                self._drawn.update(key for key, is_random in self._queue.items() if is_random)
            free = (key for key in itertools.chain(self._queue, self._rows) if key not in held)
            key = next(filter(is_open, itertools.chain(free, held)), None)
            if key is None:
                return None
            self._held[asked.tab] = (key, time.monotonic())
            if key not in self._queue:
                self._drawn.add(key)
            return self.row(RowRequest(key=key))

    def row(self, asked: RowRequest) -> Answer:
        key = asked.key
        labels = self._catch_up().get(key)
        is_random = key in self._drawn and labels is None
        found = self._learner.round
        guesses = []
        if found and not is_random and key in found.keys:
            guesses = list(zip(found.names, found.probabilities[found.keys.index(key)].tolist()))
        return {
            **self._checked_row(key)._asdict(),
            "labels": labels,
            "is_random": is_random,
            "guesses": guesses,
            "suggested": self._doubts().get(key),
        }

    def label(self, asked: LabelRequest) -> Answer:
        """It saves nothing over labels that the tab has not seen."""
        with self._lock:
            now = self._catch_up().get(asked.key)
            self._checked_row(asked.key)
            self._check_classes(asked.labels or [])
            if now not in (asked.before, asked.labels):
                return {"is_saved": False}
            self._pile.label(asked.key, asked.labels)
            if now == asked.labels:
                self._reviewed.add(asked.key)
            return {"is_saved": True}

    def name_class(self, asked: ClassRequest) -> Answer:
        """The answer has the class's name, which may be spelt as an earlier one is."""
        key = label_key(as_label(asked.name))
        if key == NONE:
            raise UserError(f"{NONE} stands for no class. Use the button None, or another name.")
        with self._lock:
            if asked.old is None:
                self._pile.add_class(asked.name)
            else:
                self._check_classes([asked.old])
                self._pile.rename_class(asked.old, asked.name)
            self._catch_up()
            return {"name": next(name for name in self._classes if label_key(name) == key)}

    def search(self, asked: ListRequest) -> Answer:
        """The rows that hold every word of the query, after any whose id it is."""
        labels = self._catch_up()
        words = [re.compile(re.escape(word), re.IGNORECASE) for word in asked.query.split()]
        wanted_id = asked.query.strip() or None
        found = [
            row
            for key, row in self._rows.items()
            if asked.is_labelled in (None, key in labels)
            and (asked.label is None or (key in labels and asked.label in (labels[key] or [NONE])))
            and (row.id == wanted_id or all(word.search(row.text) for word in words))
        ]
        found.sort(key=lambda row: row.id != wanted_id)
        shown = found[asked.offset : asked.offset + _LISTED]
        return {"total": len(found), "rows": [_listed(row, labels, words) for row in shown]}

    def doubtful(self) -> Answer:
        labels = self._catch_up()
        rows = [
            {**_listed(self._rows[key], labels, []), "suggested": suggested}
            for key, suggested in self._doubts().items()
        ]
        return {"total": len(rows), "rows": rows}

    def answers(self, suffix: str) -> Response:
        """The table that `classify` writes, with a person's labels beside the model's answers."""
        runtime = load_runtime(self._run.path) if self._run.model.exists() else None
        labels = self._catch_up()
        rows = list(self._pile.stored_rows().values())
        data = saved_config(self._run).data  # so that the run can read the table again
        label_field = data.label_field if isinstance(data.label_field, str) else "label"
        header = ["id", as_list(data.text_field)[0], label_field]
        cell: Mapping[str, Any] = labels
        if not _has_several(labels):
            cell = {key: x if len(x) > 1 else (x or [NONE])[0] for key, x in labels.items()}
        table: List[Cells] = [list(zip(header, [x.id, x.text, cell.get(x.key)])) for x in rows]
        if runtime and runtime.has_classifier:
            classifier = Classifier(runtime)
            columns = added_columns((), has_words=False, has_review=False)
            answers = classifier.answers((row.text for row in rows), len(classifier.labels))
            documents = (Document((), (), cells=cells) for cells in table)
            table = [with_answer(classifier, columns, *each) for each in zip(documents, answers)]
        with TemporaryDirectory() as folder:
            file = Path(folder) / f"answers.{suffix}"
            write_table(file, table)
            return Response(file.read_bytes(), media_type="application/octet-stream")

    def _catch_up(self) -> Labels:
        """Reads again what has changed, which another process may have done."""
        with self._lock:
            version = self._pile.version()
            if version[0] != self._version[0]:
                self._rows = {row.key: row for row in self._pile.rows()}
            if version != self._version:
                labels = self._pile.labels().items()
                self._labels = {key: [] if each == [NONE] else each for key, each in labels}
                self._classes = [name for name in self._pile.classes() if name != NONE]
            self._version = version
            return self._labels

    def _checked_row(self, key: str) -> Row:
        if key not in self._rows:
            raise UserError("This run has no such text. Reload the page.")
        return self._rows[key]

    def _check_classes(self, names: List[str]) -> None:
        self._catch_up()
        for name in set(names) - set(self._classes):
            raise UserError(f"There is no class {name!r}. Another tab may have renamed it.")

    def _doubts(self) -> Labels:
        """What the other rows suggest, for each doubtful label that nobody has looked at again."""
        return {
            each["key"]: as_list(each["suggested"])
            for each in (self._learner.round.doubtful if self._learner.round else ())
            if each["key"] in self._labels
            and each["key"] not in self._reviewed
            and {*self._labels[each["key"]]} == {*as_list(each["label"])} - {NONE}
        }


def _count_with_several(labels: Labels) -> int:
    return sum(len(each) > 1 for each in labels.values())


def _has_several(labels: Labels) -> bool:
    return _count_with_several(labels) >= rows_for_several(len(labels))


def _listed(row: Row, labels: Labels, words: List[Any]) -> Answer:
    """Its excerpt starts near the first word, and every second piece of it is to be marked."""
    first = words[0].search(row.text) if words else None
    start = max(0, first.end() - _EXCERPT_CHARACTERS // 2) if first else 0
    excerpt = ("…" if start else "") + printable(row.text[start:], _EXCERPT_CHARACTERS)
    any_word = f"({'|'.join(word.pattern for word in words)})"
    pieces = re.split(any_word, excerpt, flags=re.IGNORECASE) if words else excerpt
    return {**row._asdict(), "text": None, "labels": labels.get(row.key), "excerpt": pieces}
