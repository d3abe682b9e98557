"""All the texts and labels that a run was given, and where each came from.

The labels are a journal: it only grows, and a later line wins. So the labelling page can write it
while another process learns from it.
"""

from __future__ import annotations

import itertools
import json
import os
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from skipthought.base.errors import UserError
from skipthought.base.writing import write_lines
from skipthought.documents.files import GIVEN_TEXTS
from skipthought.documents.labels import MAX_LABEL_CHARACTERS, as_label, label_key
from skipthought.model.storage.run import Run
from skipthought.text.repeats import text_key

NONE = "(none)"  # the class of a row that fits no other, where a text has one label


class Row(NamedTuple):
    key: str
    text: str
    id: str
    place: str
    batch: int | None = 0  # which addition brought it. None if it came only as a pick of `suggest`


class Label(NamedTuple):
    labels: list[str]
    place: str
    file: str | None  # None if it came from the page


def key_of(text: str) -> str:
    """A hash. So texts in the order of their keys are in a random order, which never changes."""
    return text_key(text).hex()


class Pile:
    def __init__(self, run: Path) -> None:
        folder = Run(run).pile
        self.texts_file = folder / f"{GIVEN_TEXTS}all.jsonl"
        self._journal = folder / "labels.jsonl"
        self.current: dict[str, Label] = {}  # by a row's key
        self.said: dict[tuple[str, str], list[str] | None] = {}  # last, by each file of each key
        self.listed: list[str] = []  # the names in data.classes
        self._added: list[str] = []
        self._renamed: dict[str, str] = {}
        self._read_bytes = 0
        self._lock = threading.Lock()
        self._catch_up()

    def version(self) -> list[int]:
        """Two numbers, which change with the texts and with the labels."""
        return [x.stat().st_size if x.exists() else 0 for x in (self.texts_file, self._journal)]

    def stored_rows(self) -> dict[str, Row]:
        """By their keys, in the order in which they came."""
        lines = self.texts_file.read_bytes().splitlines() if self.texts_file.exists() else []
        return {row.key: row for row in (Row(**json.loads(line)) for line in lines)}

    def rows(self) -> list[Row]:
        """In the order of their keys, so that any start of the list is a random sample."""
        return sorted(self.stored_rows().values())

    def labels(self) -> dict[str, list[str]]:
        """Of each labelled row, by its key. An empty list means none of the classes."""
        current = self._catch_up()
        names = {label_key(name): name for name in self.classes()}
        spellings = set(itertools.chain(*current.values()))
        spelt = {label: names.get(label_key(label), label) for label in spellings}
        return {key: [spelt[label] for label in labels] for key, labels in current.items()}

    def classes(self) -> list[str]:
        """Also those that no row has yet."""
        counts = Counter(itertools.chain(*self._catch_up().values()))
        used = [label.replace("\n", " ") for label, _ in counts.most_common()]
        names = [*map(self.renamed, self.listed), *used, *self._added]
        return sorted({label_key(name): name for name in reversed(names)}.values())

    def renamed(self, name: str) -> str:
        """What the class is called now that a file calls so."""
        return self._renamed.get(label_key(name), name)

    def label(self, key: str, labels: list[str] | None) -> None:
        """None takes the label away."""
        self.write([{"key": key, "labels": labels, "place": "The labelling page", "file": None}])

    def add_class(self, name: str) -> None:
        self.write([{"class": _checked_name(name)}])

    def rename_class(self, old: str, new: str) -> None:
        """Onto the name of another class, it merges the two."""
        self.write([{"rename": [old, _checked_name(new)]}])

    def write(self, entries: list[dict[str, Any]]) -> None:
        """They are on the disk when it returns."""
        lines = "".join(f"{json.dumps(entry)}\n" for entry in entries)
        self._journal.parent.mkdir(exist_ok=True)
        with open(self._journal, "ab+") as stream:
            stream.seek(max(stream.tell() - 1, 0))
            was_cut = stream.read(1) not in (b"", b"\n")
            stream.write(b"\n" * was_cut + lines.encode())
            stream.flush()
            os.fsync(stream.fileno())

    def write_rows(self, rows: dict[str, Row]) -> None:
        write_lines(self.texts_file, (json.dumps(row._asdict()) for row in rows.values()))

    def apply(self, entry: dict[str, Any]) -> None:
        """In memory only."""
        if "key" in entry:
            key, labels, file = entry["key"], entry["labels"], entry["file"]
            if file:
                self.said[file, key] = labels
                labels = labels and list(map(self.renamed, labels))
            if entry.get("is_copy") and (key not in self.current or self.current[key][0] != labels):
                return  # the label was corrected after the file that this one repeats
            if labels is not None:
                self.current[key] = Label(labels, entry["place"], file)
            elif key in self.current and file in (None, self.current[key].file):
                del self.current[key]  # a file can take back only its own label
        elif "listed" in entry:
            self.listed = entry["listed"]
        elif "class" in entry:
            self._added.append(entry["class"])
            self._renamed.pop(label_key(entry["class"]), None)
        else:
            self._rename(*entry["rename"])

    def _rename(self, old: str, new: str) -> None:
        def now(name: str) -> str:
            return new if label_key(name) == label_key(old) else name

        self._renamed = {key: now(name) for key, name in self._renamed.items()}
        self._renamed[label_key(old)] = new
        self._added = list(map(now, self._added))
        for key, label in self.current.items():
            self.current[key] = label._replace(labels=list(dict.fromkeys(map(now, label.labels))))

    def _catch_up(self) -> dict[str, list[str]]:
        """Applies the journal's new lines, and returns the labels as they were spelt."""
        with self._lock:
            with suppress(FileNotFoundError), open(self._journal, "rb") as stream:
                stream.seek(self._read_bytes)
                *lines, _ = stream.read().split(b"\n")  # the last may be half written
                for line in lines:
                    self._read_bytes += len(line) + 1
                    with suppress(ValueError):  # a kill cut it
                        self.apply(json.loads(line))
            return {key: label.labels for key, label in self.current.items()}


def _checked_name(name: str) -> str:
    label = as_label(name)
    if not 0 < len(label) <= MAX_LABEL_CHARACTERS:
        raise UserError(
            f"{name[:60]!r} cannot name a class. Use 1 to {MAX_LABEL_CHARACTERS} letters."
        )
    return label
