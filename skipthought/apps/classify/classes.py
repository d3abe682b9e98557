"""Reads data.classes: a table of names and descriptions, or the one that `topics` wrote."""

from __future__ import annotations

from itertools import compress
from pathlib import Path
from typing import Any, Callable, Mapping, NamedTuple, Sequence

import numpy as np

from skipthought.apps.classify.classifier import Classifier
from skipthought.base.console import listed, log
from skipthought.base.errors import UserError
from skipthought.config.schema import DataConfig
from skipthought.documents.document import NotATable, Reading
from skipthought.documents.files import TOPICS_TABLES
from skipthought.documents.labels import as_label, label_key
from skipthought.documents.reading import read
from skipthought.model.runtime import Runtime, load_runtime
from skipthought.model.storage.manifest import MANIFEST

MAX_LABELS = 1000
_EXAMPLES = 5  # of a topic, once a person has labelled any row
# It was written in UTF-8, whatever the corpus is in.
_READING = Reading(["topic", "name"], plain_format="table", text_option=None, encoding_option="")


class TopicClasses(NamedTuple):
    classifier: Classifier
    names: dict[str, str]  # as edited, by each topic's first name

    def examples(
        self, pool: list[str], labels: Mapping[str, list[str]], renamed: Callable[[str], str]
    ) -> dict[str, str]:
        """Texts of the pool, each with its topic's name. `labels` are a person's, by their texts.

        The topics make way for those. One that holds labelled rows gives no examples, unless the
        person is splitting it: they have labelled few topics, and none of this one's rows by its
        name. Its examples are then far from their rows.
        """
        texts = np.array([*labels, *pool], object)
        is_labelled = np.arange(len(texts)) < len(labels)
        topics = self.classifier.probabilities(texts.tolist()).argmax(axis=1)
        is_thorough = 2 * len(set(topics[is_labelled])) > len(self.classifier.labels)
        found: dict[str, str] = {}
        for topic, first_name in enumerate(self.classifier.labels):
            own = texts[(topics == topic) & is_labelled].tolist()
            members = texts[(topics == topic) & ~is_labelled].tolist()
            name = self.names.get(first_name)
            given = {label_key(label) for text in own for label in labels[text]}
            if not name or label_key(renamed(name)) in given or (own and is_thorough):
                continue
            if own and members:
                encode = self.classifier.runtime.encode
                nearness = (encode(members) @ encode(own).T).max(axis=1)
                members = list(compress(members, nearness <= np.quantile(nearness, 0.25)))
            count = max(_EXAMPLES, len(own))  # with fewer, the new class would take the whole topic
            found.update(dict.fromkeys(members[:count] if labels else members, name))
        return found


class Classes(NamedTuple):
    texts: dict[str, str]  # by each class's name, the text that stands for it
    topics: TopicClasses | None = None


def read_classes(data: DataConfig) -> Classes:
    if not data.classes:
        return Classes({})
    if _is_topics_table(Path(data.classes), data.encoding):
        topics = _topic_classes(Path(data.classes))
        return Classes({name: name for name in topics.names.values()}, topics)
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
    return Classes(texts)


def _is_topics_table(path: Path, encoding: str) -> bool:
    """Otherwise it is a table of classes, in that encoding."""
    reading = _READING if path.name in TOPICS_TABLES else _READING._replace(encoding=encoding)
    rows = read(path, reading, "data.classes", is_logged=False)
    try:
        fields = next((row.fields for row in rows if row.fields), {})
    except NotATable:
        return False
    return {"topic", "name"} <= fields.keys() and "label" not in fields


def _edited_names(path: Path, first: Sequence[Any]) -> dict[str, str]:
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


def edited_topics(folder: Path, runtime: Runtime) -> tuple[Path, dict[str, str]] | None:
    """If it is a folder of topics: the table that holds their names now, and those by the first."""
    first = runtime.bundles[0].manifest.provenance.get("topics", [])
    tables = [folder / name for name in TOPICS_TABLES if first and (folder / name).is_file()]
    if not tables:
        return None
    table = max(tables, key=lambda table: table.stat().st_mtime)
    return table, _edited_names(table, first)


def _topic_classes(table: Path) -> TopicClasses:
    model = table.parent / "model"
    runtime = load_runtime(model) if (model / MANIFEST).exists() else None
    if not runtime or "topics" not in runtime.info()["provenance"]:
        raise UserError(
            f"data.classes: {table} lists topics, but their model is not beside it. Keep it in the "
            "folder that `topics` wrote."
        )
    names = _edited_names(table, runtime.info()["provenance"]["topics"])
    if not names:
        raise UserError(f"data.classes: every name in {table} is cleared. Name two topics or more.")
    return TopicClasses(Classifier(runtime), names)
