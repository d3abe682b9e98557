"""Picks the unlabelled rows that are most worth labelling."""

from __future__ import annotations

import heapq
import os
from pathlib import Path
from typing import Any, Iterable, Iterator

import numpy as np

from skipthought.apps.classify.answer_tables import as_reviewed
from skipthought.apps.classify.classes import edited_topics
from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.classify.heads import Head
from skipthought.apps.classify.labelled import MOST_UNLABELLED
from skipthought.apps.classify.neighbors import k_means
from skipthought.apps.classify.pile import Pile, key_of
from skipthought.base.console import counted, log
from skipthought.base.errors import UserError, check_count
from skipthought.base.reading import PathLike
from skipthought.documents.document import Document
from skipthought.documents.given import given_rows
from skipthought.documents.labels import labels_in
from skipthought.documents.tables import with_ids
from skipthought.model.api import Model, as_runtime
from skipthought.model.runtime import Runtime
from skipthought.text.repeats import wording
from skipthought.text.typography import visible

MAX_SUGGESTIONS = 5000
_ROWS_FOR_A_RANDOM_ONE = 3
_LEAST_WEIGHT = 1e-6
_DOUBTFUL_FOR_EACH = 4
_DOUBTFUL_SHARE = 0.25  # at least, because the few most doubtful rows of all are mostly odd ones


def suggest(model: Model | PathLike, texts: Any, *, count: int = 50) -> list[dict[str, Any]]:
    """Returns the `count` texts that are most worth labelling, each with its id and a guess.

    `texts` is a list, a column or a data frame. Rows that have a label, there or in the model's
    run, are passed over. `model` may have no labels yet, and then each guess is None. So is
    that of a row that was drawn at random, as a third of them are, to measure the accuracy.
    """
    if isinstance(texts, (str, os.PathLike)):
        raise UserError("texts should be the texts to pick from, not one string or a path.")
    runtime = as_runtime(model)
    found = suggested_rows(model, runtime, given_rows(texts, runtime.reading), count)
    return [{"id": row.id, "text": row.text, "guess": guess} for row, guess in found]


def suggested_rows(
    model: Model | PathLike, runtime: Runtime, documents: Iterable[Document], count: int
) -> list[tuple[Document, Any]]:
    """Each with the model's guess: a label, a list of them, or None."""
    check_count("count", count)
    if count > MAX_SUGGESTIONS:
        raise UserError(f"count is over the limit of {MAX_SUGGESTIONS:,}.")
    classifier = Classifier(runtime) if runtime.has_classifier else None
    labelled = classifier.labelled_rows() if classifier else None
    known = list(labelled.rows.texts) if labelled else []
    rows = _unlabelled_rows(runtime, documents, known)
    picks = picked_rows(runtime, [row.text for row in rows], known, count)
    if not picks:
        raise UserError("There is no unlabelled text to pick from. Is this the right file?")
    if len(picks) < count:
        log.warning(f"there are only {counted(len(picks), 'unlabelled text')} to pick from.")
    if not classifier:
        return [(rows[at], None) for at, _ in picks]
    topics = None if isinstance(model, Model) else edited_topics(Path(model).expanduser(), runtime)
    found: list[tuple[Document, Any]] = []
    answers = classifier.answers((rows[at].text for at, _ in picks), 1, False, 0)
    for (at, is_random), answer in zip(picks, answers):
        guess = answer["answer"][0] if classifier.head.is_exclusive else answer["answer"]
        # A guess would sway the label, by which the model is then scored.
        found.append((rows[at], None if is_random else topics[1].get(guess) if topics else guess))
    return found


def picked_rows(
    runtime: Runtime,
    texts: list[str],
    labelled_texts: list[str],
    count: int,
    probabilities: np.ndarray | None = None,
) -> list[tuple[int, bool]]:
    """Places among unlabelled `texts`, in their keys' order, and whether each was drawn at random.

    The random ones are the first. The others are the middles of clusters, so that they differ and
    are typical. With labels, only the rows that the model doubts most are clustered, by that doubt.
    """
    drawn = min(count // _ROWS_FOR_A_RANDOM_ONE, len(texts))
    seen = set(map(wording, labelled_texts + texts[:drawn]))
    others = {wording(texts[at]): at for at in reversed(range(drawn, len(texts)))}
    rows = np.array([at for key, at in others.items() if key not in seen], np.int64)
    weights = None
    provenance = runtime.bundles[0].manifest.provenance
    has_learnt = labelled_texts or (not runtime.run and "topics" not in provenance)
    if runtime.has_classifier and has_learnt and len(rows):
        classifier = Classifier(runtime)
        if probabilities is None:
            probabilities = classifier.probabilities(texts)
        margins = _margins(probabilities[rows], classifier.head)
        kept = max(_DOUBTFUL_FOR_EACH * count, int(_DOUBTFUL_SHARE * len(rows)))
        doubtful = np.argsort(margins, kind="stable")[:kept]
        rows = rows[doubtful]
        weights = (1 - margins[doubtful]) ** 2 + _LEAST_WEIGHT
    if len(rows) > count - drawn:
        vectors = runtime.encode([texts[at] for at in rows])
        rows = rows[[at for at, _ in cluster_middles(vectors, count - drawn, weights)]]
    picks = [(at, False) for at in rows.tolist()]
    for at in range(drawn):  # evenly, so that a round that is left half done has its share
        picks.insert(_ROWS_FOR_A_RANDOM_ONE * (at + 1) - 1, (at, True))
    return picks


def _unlabelled_rows(
    runtime: Runtime, documents: Iterable[Document], labelled_texts: list[str]
) -> list[Document]:
    """The first in the order of their keys. It adds the others' texts to `labelled_texts`."""
    reading = runtime.reading._replace(label_field=runtime.reading.label_field or "label")
    labelled = set(map(key_of, labelled_texts))
    labelled.update(Pile(runtime.run.path).current if runtime.run else ())
    seen = set(labelled)

    def unlabelled() -> Iterator[tuple[str, Document]]:
        for document in as_reviewed(with_ids(documents), reading):
            row = document._replace(blocks=list(document.blocks))
            key = key_of(row.text)
            if not runtime.reading.label_field and row.labels is None:
                row = row._replace(labels=labels_in(row.fields, reading, row.place))
            if row.labels is not None:
                labelled.add(key)
                labelled_texts.append(row.text)
            elif key not in seen and visible(row.text).strip():
                seen.add(key)
                yield key, row

    first = heapq.nsmallest(MOST_UNLABELLED, unlabelled())
    return [row for key, row in first if key not in labelled]


def _margins(probabilities: np.ndarray, head: Head) -> np.ndarray:
    """How far each row is from another decision, from 0 to 1."""
    if not head.is_exclusive:
        gaps = probabilities - head.threshold
        return np.maximum(gaps / (1 - head.threshold), -gaps / head.threshold).min(axis=1)
    ordered = np.sort(probabilities, axis=1)
    return ordered[:, -1] - ordered[:, -2]


def cluster_middles(
    vectors: np.ndarray, count: int, weights: np.ndarray | None = None
) -> list[tuple[int, float]]:
    """The row nearest to each centre of k-means, and its cluster's size. The largest is first."""
    clusters = k_means(vectors, count, seed=0, tries=1, iterations=20, weights=weights)
    sizes = np.bincount(clusters.labels_, weights, count)
    is_taken = np.zeros(len(vectors), bool)
    picked = []
    for cluster in np.argsort(-sizes, kind="stable"):
        cosines = vectors @ clusters.cluster_centers_[cluster]
        middle = int(np.where(is_taken, -np.inf, cosines).argmax())
        is_taken[middle] = True
        picked.append((middle, sizes[cluster]))
    return picked
