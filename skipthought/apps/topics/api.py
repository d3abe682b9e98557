"""`topics`, and the `Topics` that it returns."""

from __future__ import annotations

import os
from collections import Counter
from itertools import compress, repeat
from pathlib import Path
from typing import Any, Iterable, Sequence

import numpy as np

from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.topics.boilerplate import without_markup
from skipthought.apps.topics.naming import split_stop_words, warn_of_unused
from skipthought.apps.topics.outliers import find_outliers
from skipthought.apps.topics.report import MAP_POINTS, NO_CLUSTERS, Report
from skipthought.apps.topics.timeline import read_dates
from skipthought.apps.topics.topic_model import LEAST_TEXTS, TopicModel, fit_topic_model
from skipthought.base.console import counted, listed, log, showing_log
from skipthought.base.errors import UserError, check_choice
from skipthought.base.reading import PathLike, text_codec
from skipthought.base.schemas import as_list
from skipthought.base.writing import atomic_folder, write_text
from skipthought.documents.document import Cells, Document, Reading, field_key
from skipthought.documents.files import FORMATS, SHEET_FORMATS
from skipthought.documents.given import are_texts, given_rows
from skipthought.documents.reading import read
from skipthought.documents.tables import with_ids
from skipthought.documents.writing import MAX_CELL_CHARACTERS, making_way, write_table
from skipthought.model.api import Model, as_runtime
from skipthought.model.runtime import Runtime
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.outputs import check_new_folder
from skipthought.model.storage.saving import save_bundles
from skipthought.results import Topic
from skipthought.text.repeats import text_key
from skipthought.text.typography import visible

MAX_TOPICS = 1000
MAX_CHARACTERS = 500_000_000
_MOST_CLUSTERED = 20_000  # texts. The classifier of their topics assigns the others


class Topics:
    """What `topics` found.

    `topics` is a list of `Topic`, the largest first. `assignments` has each row's topic by its
    number. It is None for a blank row, a reply that says nothing, and a text with many copies.
    `are_real` is False if the texts have no real clusters. `model` is a classifier of the topics,
    whose labels are their names.
    """

    def __init__(self, report: Report, model: Model) -> None:
        self._rows = report.rows
        self.assignments = report.assignments
        self.topics = report.topics
        self.model = model
        self.are_real = report.are_real
        self._report = report

    def save(self, folder: PathLike, *, table_format: str = "csv") -> None:
        """Writes documents.csv, topics.csv, report.html and model/ in a new folder.

        With the `table_format` xlsx, the two tables are workbooks.
        """
        check_choice("table_format", table_format, SHEET_FORMATS)
        path = Path(folder).expanduser()
        check_new_folder(path)
        topics = (
            {"topic": x.topic, "name": x.name, "size": x.size, "words": ", ".join(x.words)}
            for x in self.topics
        )
        most = MAX_CELL_CHARACTERS // 2 if table_format == "xlsx" else None  # an emoji counts twice
        cut = sum(not row.cells and len(row.text) > most for row in self._rows) if most else 0
        if cut:
            log.warning(
                f"A cell of documents.xlsx holds the first {most:,} characters of a text, which "
                f"cuts {counted(cut, 'text')}. The format csv holds them whole."
            )
        tables: dict[str, Iterable[Cells]] = {
            "documents": map(_cells_of, self._rows, self.assignments, repeat(most)),
            "topics": (list(topic.items()) for topic in topics),
        }
        with atomic_folder(path) as partial:
            for name, rows in tables.items():
                write_table(partial / f"{name}.{table_format}", rows, (), self._rows[0].delimiter)
            write_text(partial / "report.html", self._report.html(path, table_format))
            save_bundles(as_runtime(self.model).bundles, partial / "model")


@showing_log()
def topics(
    texts: Any,
    *,
    count: int | None = None,
    model: Model | PathLike | None = None,
    teacher: PathLike | None = None,
    stop_words: str | Iterable[str] = (),
    text_field: str | Iterable[str] = "text",
    date_field: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    seed: int = 1,
) -> Topics:
    """Finds and names the topics of a list of texts, a column, a data frame, or `Path` objects.

    Without `count`, their number is chosen from the texts. The vectors come from `model` or, by
    default, from one that is trained on the texts. `teacher` joins a pretrained encoder to it.
    No name holds any of the `stop_words`. With `date_field`, the report shows each topic's share
    over time.
    """
    if count is not None and count not in range(2, MAX_TOPICS + 1):
        raise UserError(f"count cannot be {count!r}. Give a number from 2 to {MAX_TOPICS:,}.")
    stop_words = split_stop_words(list(as_list(stop_words)))
    check_choice("format", format or "text", FORMATS)
    runtime = None if model is None else as_runtime(model)
    fields = list(as_list(text_field))
    plain_format = "documents" if fields == ["text"] else "table"
    reading = Reading(
        fields, format=format, encoding=text_codec(encoding), plain_format=plain_format
    )
    rows = _read_rows(texts, reading)
    dates = read_dates(rows, date_field) if date_field else None
    keys = [text_key(row.text) if visible(row.text).strip() else None for row in rows]
    distinct = {key: row.text for key, row in zip(keys, rows) if key}
    _check_enough(len(distinct), count, any(row.file and not row.line for row in rows))
    # In the order of their digests, so that the order of the rows changes nothing.
    ordered = sorted(distinct)
    different = [distinct[key] for key in ordered]
    overrides: dict[str, Any] = {"seed": seed, "data.text_field": fields}
    if teacher:
        overrides.update({"teacher.model": os.fspath(teacher), "teacher.keep": True})
    warn_of_unused(stop_words, distinct.values())
    uses = Counter(keys)
    copies = np.array([uses[key] for key in ordered])
    sample = slice(_MOST_CLUSTERED)
    found = fit_topic_model(
        different[sample], copies[sample], count, stop_words, runtime, overrides
    )

    labels, is_outlier = found.labels, found.is_outlier
    others = different[_MOST_CLUSTERED:]
    if others:
        log.info(f"Assigning the other {counted(len(others), 'text')}")
        probabilities = Classifier(Runtime([found.bundle])).probabilities(others)
        labels = np.append(labels, probabilities.argmax(axis=1))
        is_outlier, _ = find_outliers(list(map(without_markup, different)), labels, copies)
    sizes = np.bincount(labels, copies * ~is_outlier).astype(int)
    order = np.argsort(-sizes, kind="stable")
    numbers = np.argsort(order)
    topic_of = dict(compress(zip(ordered, numbers[labels].tolist()), ~is_outlier))
    assignments = [topic_of.get(key) if key else None for key in keys]
    found_topics = [_topic(found, at, int(numbers[at]), int(sizes[at]), different) for at in order]
    if is_outlier.any():
        commonest = np.argsort(-copies * is_outlier, kind="stable")[: min(3, is_outlier.sum())]
        log.info(
            f"No topic for {counted(copies[is_outlier].sum(), 'row')} of short replies or repeated "
            f"texts, such as: {listed([different[at] for at in commonest])}"
        )
    undated = sum(not day and topic is not None for day, topic in zip(dates or (), assignments))
    if undated:
        log.info(f"The charts over time leave out {counted(undated, 'text')} with no date")
    if not found.are_real:
        log.warning(NO_CLUSTERS)
    # The first texts by their digests are a fair sample for the map.
    places = dict(zip((ordered[row] for row in found.rows), found.clusters.places[:MAP_POINTS]))
    report = Report(rows, keys, assignments, found_topics, places, found.are_real, fields, dates)
    return Topics(report, Model(_with_numbers(found, found_topics)))


def _read_rows(given: Any, reading: Reading) -> list[Document]:
    documents = given_rows(given, reading) if are_texts(given) else read(given, reading, "INPUT")
    rows = []
    characters = 0
    for document in with_ids(documents):
        row = document._replace(blocks=list(document.blocks), paragraphs=())
        rows.append(row)
        characters += len(row.text)
        if characters > MAX_CHARACTERS:
            raise UserError(
                f"The texts are over the limit of {MAX_CHARACTERS:,} characters. Find the topics "
                "of a sample, and then assign the rest with `classify`."
            )
    return rows


def _check_enough(texts: int, count: int | None, has_whole_files: bool) -> None:
    advice = " For a text a line, add --format documents." if has_whole_files else ""
    found = counted(texts, "different text")
    if texts < LEAST_TEXTS:
        raise UserError(
            f"Topics need at least {LEAST_TEXTS} different texts, and there are {texts}.{advice}"
        )
    if count and count > texts // 2:
        raise UserError(
            f"{count:,} topics are too many for {found}. Ask for {texts // 2:,} at most."
        )


def _topic(found: TopicModel, label: int, number: int, size: int, texts: Sequence[str]) -> Topic:
    examples = [texts[row] for row in found.examples[label]]
    return Topic(
        number, found.names[label], size, found.words[label], examples, found.groups[label]
    )


def _with_numbers(found: TopicModel, topics: list[Topic]) -> Bundle:
    """The model keeps each topic's first name and its size, for when topics.csv is edited."""
    first = [[topic.name, topic.size] for topic in topics]
    return found.bundle.changed(provenance={**found.bundle.manifest.provenance, "topics": first})


def _cells_of(row: Document, topic: int | None, most_characters: int | None) -> Cells:
    cells = [cell for cell in making_way(row.cells, "topic") if field_key(cell[0]) != "id"]
    ids = [cell for cell in row.cells if field_key(cell[0]) == "id"] or [("id", row.id)]
    if not row.cells and not row.lacks_text:
        cells = [("text", row.text[:most_characters])]
    return [*ids, ("topic", topic), *cells]
