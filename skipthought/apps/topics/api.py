"""`topics`, and the `Topics` that it returns."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Iterable, Sequence

import numpy as np

from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.topics.report import NO_CLUSTERS, read_dates, render_topics, timeline_of
from skipthought.apps.topics.topic_model import LEAST_TEXTS, TopicModel, fit_topic_model
from skipthought.base.console import counted, log, showing_log
from skipthought.base.errors import UserError, check_choice
from skipthought.base.reading import PathLike, text_codec
from skipthought.base.schemas import as_list
from skipthought.base.writing import atomic_folder, write_text
from skipthought.documents.document import Cells, Document, Reading, field_key
from skipthought.documents.files import FORMATS, SHEET_FORMATS
from skipthought.documents.given import are_texts, given_rows
from skipthought.documents.reading import read
from skipthought.documents.tables import with_ids
from skipthought.documents.writing import making_way, write_table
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
    number, or None for a blank row. `are_real` is False if the texts have no real clusters.
    `model` is a classifier of the topics, whose labels are their names.
    """

    def __init__(
        self,
        rows: list[Document],
        assignments: list[int | None],
        topics: list[Topic],
        model: Model,
        are_real: bool,
        report: str,
    ) -> None:
        self._rows = rows
        self.assignments = assignments
        self.topics = topics
        self.model = model
        self.are_real = are_real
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
        tables: dict[str, Iterable[Cells]] = {
            "documents": map(_cells_of, self._rows, self.assignments),
            "topics": (list(topic.items()) for topic in topics),
        }
        with atomic_folder(path) as partial:
            for name, rows in tables.items():
                write_table(partial / f"{name}.{table_format}", rows, (), self._rows[0].delimiter)
            write_text(partial / "report.html", self._report)
            save_bundles(as_runtime(self.model).bundles, partial / "model")


@showing_log()
def topics(
    texts: Any,
    *,
    count: int | None = None,
    model: Model | PathLike | None = None,
    teacher: PathLike | None = None,
    text_field: str | Iterable[str] = "text",
    date_field: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    seed: int = 1,
) -> Topics:
    """Finds and names the topics of a list of texts, a column, a data frame, or `Path` objects.

    Without `count`, their number is chosen from the texts. The vectors come from `model` or, by
    default, from one that is trained on the texts. `teacher` joins a pretrained encoder to it.
    With `date_field`, the report shows each topic's share over time.
    """
    if count is not None and count not in range(2, MAX_TOPICS + 1):
        raise UserError(f"count cannot be {count!r}. Give a number from 2 to {MAX_TOPICS:,}.")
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
    sample = sorted(distinct)[:_MOST_CLUSTERED]
    clustered = [distinct[key] for key in sample]
    overrides: dict[str, Any] = {"seed": seed, "data.text_field": fields}
    if teacher:
        overrides.update({"teacher.model": os.fspath(teacher), "teacher.keep": True})
    found = fit_topic_model(clustered, count, runtime, overrides)

    labels = dict(zip(sample, found.labels.tolist()))
    others = [key for key in distinct if key not in labels]
    if others:
        log.info(f"Assigning the other {counted(len(others), 'text')}")
        classifier = Classifier(Runtime([found.bundle]))
        probabilities = classifier.probabilities([distinct[key] for key in others])
        labels.update(zip(others, probabilities.argmax(axis=1).tolist()))
    sizes = np.bincount([labels[key] for key in keys if key])
    order = np.argsort(-sizes, kind="stable")
    numbers = np.argsort(order)
    assignments = [int(numbers[labels[key]]) if key else None for key in keys]
    found_topics = [_topic(found, at, int(numbers[at]), int(sizes[at]), clustered) for at in order]
    timeline = timeline_of(dates, assignments, len(sizes)) if dates else None
    if not found.are_real:
        log.warning(NO_CLUSTERS)
    report = render_topics(found_topics, found, numbers, clustered, timeline)
    bundle = _with_numbers(found, found_topics)
    return Topics(rows, assignments, found_topics, Model(bundle), found.are_real, report)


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


def _cells_of(row: Document, topic: int | None) -> Cells:
    cells = [cell for cell in making_way(row.cells, "topic") if field_key(cell[0]) != "id"]
    ids = [cell for cell in row.cells if field_key(cell[0]) == "id"] or [("id", row.id)]
    is_a_whole_file = row.file and not row.line
    if not row.cells and not row.lacks_text and not is_a_whole_file:
        cells = [("text", row.text)]
    return [*ids, ("topic", topic), *cells]
