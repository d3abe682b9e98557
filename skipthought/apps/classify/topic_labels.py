"""With the topics.csv of `topics` as data.classes, its model gives the rows their first labels."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.classify.label_reading import TopicClasses
from skipthought.apps.classify.topic_classes import edited_names, is_topics_table
from skipthought.base.errors import UserError
from skipthought.config.schema import DataConfig
from skipthought.model.runtime import load_runtime
from skipthought.model.storage.manifest import MANIFEST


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
