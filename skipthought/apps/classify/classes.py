"""Reads data.classes: a table of names and descriptions, or the one that `topics` wrote."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

from skipthought.apps.classify.classifier import Classifier
from skipthought.base.console import listed, log
from skipthought.base.errors import UserError
from skipthought.config.schema import DataConfig
from skipthought.documents.document import NotATable, Reading
from skipthought.documents.files import TOPICS_TABLES
from skipthought.documents.labels import as_label, label_key
from skipthought.documents.reading import read
from skipthought.model.runtime import load_runtime
from skipthought.model.storage.manifest import MANIFEST

MAX_LABELS = 1000
# It was written in UTF-8, whatever the corpus is in.
_READING = Reading(["topic", "name"], plain_format="table", text_option=None, encoding_option="")


class TopicClasses(NamedTuple):
    names: list[str]
    assign: Callable[[Sequence[str]], list[str | None]]  # None for a topic that was dropped


def read_descriptions(data: DataConfig) -> dict[str, str]:
    """Each class of data.classes, with the text that stands for it."""
    if not data.classes:
        return {}
    reading = Reading(["label"], encoding=data.encoding, plain_format="table", text_option=None)
    texts: dict[str, str] = {}
    for row in read(Path(data.classes), reading, "data.classes", is_logged=False):
        name = as_label(row.text)
        description = row.cell("description")
        others = [key for key in row.fields if key not in ("label", "id") and row.cell(key)]
        if others and "description" not in row.fields:
            raise UserError(
                f"data.classes has the column {others[0]!r}, and no 'description'. Rename it if it "
                "describes the classes, or else remove it."
            )
        if description and not name:
            raise UserError(f"{row.place}: the description has no label.")
        if label_key(name) in map(label_key, texts):
            raise UserError(
                f"{row.place}: {name!r} is listed twice. data.classes has a row a class."
            )
        if len(texts) >= MAX_LABELS:
            raise UserError(f"data.classes is over the limit of {MAX_LABELS:,} classes.")
        if name:
            texts[name] = ": ".join(filter(None, [name.replace("_", " "), description]))
    if not texts:
        raise UserError(f"data.classes: {data.classes} lists no class.")
    return texts


def is_topics_table(path: Path, encoding: str) -> bool:
    """Otherwise it is a table of classes, in that encoding."""
    reading = _READING if path.name in TOPICS_TABLES else _READING._replace(encoding=encoding)
    rows = read(path, reading, "data.classes", is_logged=False)
    try:
        fields = next((row.fields for row in rows if row.fields), {})
    except NotATable:
        return False
    return {"topic", "name"} <= fields.keys() and "label" not in fields


def edited_names(path: Path, first: Sequence[Any]) -> dict[str, str]:
    """From each topic's first name to its name now. One that was dropped is left out.

    `first` has the name and the size that each was found with.
    """
    unseen = {str(number): topic for number, topic in enumerate(first)}
    names = {}
    for row in read(path, _READING, "data.classes", is_logged=False):
        if row.is_blank:
            continue
        first_name, size = unseen.pop(row.cell("topic"), (None, None))
        if not first_name or row.cell("size") not in ("", str(size)):
            raise UserError(
                f"{row.place}: this is not one of the {len(first)} topics that were found in this "
                "folder, or it is repeated. Edit only the names. For a new class, label some rows."
            )
        names[first_name] = as_label(row.cell("name"))
    if unseen:
        log.warning(
            f"{path} has no row for the topics {listed(list(unseen), 20)}, so they are dropped."
        )
    return {first_name: name for first_name, name in names.items() if name}


def topic_classes(data: DataConfig) -> TopicClasses | None:
    if not data.classes or not is_topics_table(Path(data.classes), data.encoding):
        return None
    table = Path(data.classes)
    model = table.parent / "model"
    runtime = load_runtime(model) if (model / MANIFEST).exists() else None
    if not runtime or "topics" not in runtime.info()["provenance"]:
        raise UserError(
            f"data.classes: {table} lists topics, but their model is not beside it. Keep it in the "
            "folder that `topics` wrote."
        )
    names = edited_names(table, runtime.info()["provenance"]["topics"])
    if not names:
        raise UserError(f"data.classes: every name in {table} is cleared. Name two topics or more.")
    classifier = Classifier(runtime)

    def assign(texts: Sequence[str]) -> list[str | None]:
        likeliest = classifier.probabilities(texts).argmax(axis=1)
        return [names.get(classifier.labels[at]) for at in likeliest]

    return TopicClasses(list(dict.fromkeys(names.values())), assign)
