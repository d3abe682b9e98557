"""Picks the unlabelled rows that are most worth labelling."""

from __future__ import annotations

import os
import warnings
from typing import Any, Iterable

import numpy as np
from sklearn.cluster import KMeans

from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.classify.heads import Head
from skipthought.base.console import counted, log
from skipthought.base.errors import UserError, check_count
from skipthought.base.reading import PathLike, Reservoir
from skipthought.documents.document import Document
from skipthought.documents.given import given_rows
from skipthought.documents.tables import with_ids
from skipthought.model.api import Model, as_runtime
from skipthought.model.runtime import Runtime
from skipthought.text.repeats import wording
from skipthought.text.typography import visible

MAX_SUGGESTIONS = 5000
_MOST_CANDIDATES = 20_000
_LEAST_WEIGHT = 1e-6
_DOUBTFUL_FOR_EACH = 4
_DOUBTFUL_SHARE = 0.25  # at least, because the few most doubtful rows of all are mostly odd ones


def suggest(model: Model | PathLike, texts: Any, *, count: int = 50) -> list[dict[str, Any]]:
    """Returns the `count` texts that are most worth labelling, each with its id and a guess.

    `texts` is a list, a column or a data frame. Rows that have a label, there or in the model's
    run, are passed over. `model` may have no labels yet, and then each guess is None.
    """
    if isinstance(texts, (str, os.PathLike)):
        raise UserError("texts should be the texts to pick from, not one string or a path.")
    runtime = as_runtime(model)
    found = suggested_rows(runtime, given_rows(texts, runtime.reading), count)
    return [{"id": row.id, "text": row.text, "guess": guess} for row, guess in found]


def suggested_rows(
    runtime: Runtime, documents: Iterable[Document], count: int
) -> list[tuple[Document, Any]]:
    """Each with the model's guess: a label, a list of them, or None.

    They are the middles of clusters, so that they differ and are typical. Once there are labels,
    only the rows that the model doubts most are clustered, each weighted by that doubt.
    """
    check_count("count", count)
    if count > MAX_SUGGESTIONS:
        raise UserError(f"count is over the limit of {MAX_SUGGESTIONS:,}.")
    classifier = Classifier(runtime) if runtime.has_classifier else None
    labelled = classifier.labelled_rows() if classifier else None
    rows = _unlabelled_rows(documents, labelled.rows.texts if labelled else [])
    if not rows:
        raise UserError("There is no unlabelled text to pick from. Is this the right file?")
    if len(rows) < count:
        log.warning(f"there are only {counted(len(rows), 'unlabelled text')} to pick from.")
    weights = None
    if classifier and (not labelled or labelled.given.texts):
        margins = _margins(classifier.probabilities([row.text for row in rows]), classifier.head)
        kept = max(_DOUBTFUL_FOR_EACH * count, int(_DOUBTFUL_SHARE * len(rows)))
        doubtful = np.argsort(margins, kind="stable")[:kept]
        rows = [rows[at] for at in doubtful]
        weights = (1 - margins[doubtful]) ** 2 + _LEAST_WEIGHT
    if len(rows) > count:
        vectors = runtime.encode([row.text for row in rows])
        rows = [rows[at] for at, _ in cluster_middles(vectors, count, weights)]
    if not classifier:
        return [(row, None) for row in rows]
    guesses = (
        each["answer"] for each in classifier.answers((row.text for row in rows), 1, False, 0)
    )
    is_exclusive = classifier.head.is_exclusive
    return [(row, guess[0] if is_exclusive else guess) for row, guess in zip(rows, guesses)]


def _unlabelled_rows(documents: Iterable[Document], labelled_texts: list[str]) -> list[Document]:
    """A sample of them, with no text twice."""
    labelled = set(map(_key, labelled_texts))
    seen = set(labelled)
    sample = Reservoir(_MOST_CANDIDATES)
    for document in with_ids(documents):
        row = document._replace(blocks=list(document.blocks))
        key = _key(row.text)
        if row.labels is not None:
            labelled.add(key)
        elif key not in seen and visible(row.text).strip():
            seen.add(key)
            sample.add(row)
    return [row for row in sample.items if _key(row.text) not in labelled]


def _key(text: str) -> int:
    return hash(wording(text))  # so that a large pile is not kept in memory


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
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that equal vectors leave some clusters empty
        clusters = KMeans(count, n_init=1, max_iter=20, random_state=0)
        clusters.fit(vectors, sample_weight=weights)
    sizes = np.bincount(clusters.labels_, weights, count)
    is_taken = np.zeros(len(vectors), bool)
    picked = []
    for cluster in np.argsort(-sizes, kind="stable"):
        cosines = vectors @ clusters.cluster_centers_[cluster]
        middle = int(np.where(is_taken, -np.inf, cosines).argmax())
        is_taken[middle] = True
        picked.append((middle, sizes[cluster]))
    return picked
