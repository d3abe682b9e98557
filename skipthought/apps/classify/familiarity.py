"""How like the pile a text is, from 0 to 1. An unfamiliar text gets no answer.

A text's score is its evidence for the nearest label: the product of its TF-IDF weights with that
label's centroid, less a little for each term that the pile lacks. It is not divided by the text's
length. So a greeting, a name or a number, which the pile lacks, hardly lowers it.
"""

from __future__ import annotations

from typing import Any, Optional

import numpy as np
from pydantic import Field

from skipthought.apps.classify.labelled import Labelled
from skipthought.base.schemas import Section
from skipthought.model.lexicon import ArrayTexts
from skipthought.model.storage.bundle import Bundle
from skipthought.network.ops import Ops, Table, Texts
from skipthought.network.weights import Source, Tensor, Tensors
from skipthought.text.repeats import text_key
from skipthought.word_channel.channel import SATURATION, TERM_WEIGHTS, TermVectors

_SCOPE = "classifier/familiarity"
_FOLDS = 5
_ENOUGH_SCORED = 1000
_MOST_SCORES = 200
_LEAST_TEXTS = 2  # that hold a term, for it to be the pile's
_NEW_TERM_COST = 0.1  # as a share of the evidence that a usual term gives


class FamiliarityShape(Section):
    """Without `labels`, the score is the top probability and what the last four fields add."""

    scores: int = Field(ge=1)  # how many held-out rows' scores are stored
    term_rows: int = Field(default=0, ge=0)
    labels: int = Field(default=0, ge=0)  # how many have a centroid among the terms
    # Format 5 added the nearest cosine in a channel, and took off the share of new terms.
    channel: Optional[str] = None
    centres: int = Field(default=0, ge=0)
    cosine_weight: float = 0.0
    novelty_weight: float = 0.0


class Familiarity:
    def __init__(self, shape: FamiliarityShape, size: int, source: Source) -> None:
        """`size` is that of the channel's vectors."""
        self.shape = shape
        self._scores = source.take(f"{_SCOPE}/scores", (shape.scores,))
        if shape.labels:
            self._evidence = TermVectors.take(source, _SCOPE, shape.term_rows, shape.labels)
        elif shape.term_rows:
            self._sides = source.take(f"{_SCOPE}/sides", (shape.term_rows, 2), dtype="int8")
            self._weights = source.take(f"{_SCOPE}/weights", (shape.term_rows,))
            self._contrast = source.take(f"{_SCOPE}/contrast", (2, 1))
        if shape.channel:
            self._centres = source.take(f"{_SCOPE}/centres", (size, shape.centres))

    def of(self, ops: Ops, texts: Texts, probabilities: Tensor, vectors: Tensor) -> Tensor:
        """[texts, 1]: the share of the held-out rows that had a lower score."""
        if self.shape.labels:
            whole, scales = self._evidence
            score = ops.activate("max", ops.sum_bag(Table(whole), scales, texts.terms, SATURATION))
        else:
            score = self._score_by_probability(ops, texts, probabilities, vectors)
        leads = ops.add([score, self._scores], [1.0, -1.0])  # [texts, scores]
        return ops.activate("mean", ops.activate("step", leads))

    def _score_by_probability(
        self, ops: Ops, texts: Texts, probabilities: Tensor, vectors: Tensor
    ) -> Tensor:
        parts = [ops.activate("max", probabilities)]
        scales = [1.0]
        if self.shape.channel:
            parts.append(ops.activate("max", ops.project(vectors, 0.0, self._centres)))
            scales.append(self.shape.cosine_weight)
        if self.shape.term_rows:
            sums = ops.sum_bag(Table(self._sides), self._weights, texts.terms, SATURATION)
            parts.append(ops.project(ops.normalize(sums), 0.0, self._contrast))
            scales.append(-self.shape.novelty_weight)
        return ops.add(parts, scales)


def fit_familiarity(
    bundle: Bundle, labelled: Labelled, probabilities: np.ndarray
) -> tuple[FamiliarityShape | None, Tensors]:
    """`probabilities` are of held-out rows. They serve only a model without the word channel."""
    if not bundle.manifest.terms:
        return _with_scores(probabilities.max(axis=1), {}) if len(probabilities) else (None, {})
    from scipy.sparse import csr_matrix  # answering needs no SciPy

    known = labelled.rows.picked(labelled.learnt).joined(labelled.described)
    texts = known.texts + labelled.pool
    keys = np.frombuffer(b"".join(map(text_key, texts)), np.uint64)
    distinct = np.sort(np.unique(keys, return_index=True)[1])  # those with labels come first
    bag = ArrayTexts(bundle.lexicon, [texts[at] for at in distinct]).terms
    weights = bundle.tensors[TERM_WEIGHTS]
    entries = (bag.counts / (bag.counts + SATURATION), (bag.owners(), bag.ids))
    counts = csr_matrix(entries, (len(distinct), len(weights)), np.float32)
    targets = labelled.head.targets(known.labels)[distinct[distinct < len(known.texts)]]
    members = np.column_stack([targets, ~targets.any(axis=1)])  # the last have none of the labels
    members = csr_matrix(members[:, members.any(axis=0)], dtype=np.float32)
    folds = np.random.RandomState(0).permutation(len(distinct)) % _FOLDS
    scores = []
    for fold in np.unique(folds)[: 1 + _FOLDS * _ENOUGH_SCORED // len(folds)]:
        kept = folds != fold
        evidence = _evidence(counts[kept], members[kept[: len(targets)]], weights)
        scores.append((counts[~kept] @ evidence).max(axis=1))
    tensors = TermVectors.tensors(_SCOPE, _evidence(counts, members, weights))
    return _with_scores(
        np.concatenate(scores), tensors, term_rows=len(weights), labels=members.shape[1]
    )


def _evidence(counts: Any, members: Any, weights: np.ndarray) -> np.ndarray:
    """[terms, labels]. `members` are the first rows' labels. Each other row joins the nearest."""
    from scipy.sparse import diags, identity, vstack

    def unit(rows: Any) -> Any:
        return diags(1 / np.maximum(np.sqrt(rows.power(2).sum(axis=1).A1), 1e-12)) @ rows

    count, labels = members.shape
    is_known = counts.getnnz(axis=0) >= _LEAST_TEXTS
    weighting = diags(weights * is_known)
    vectors = unit(counts @ weighting)
    nearest = (vectors[count:] @ unit(members.T @ vectors[:count]).T).toarray().argmax(axis=1)
    members = vstack([members, identity(labels, np.float32, "csr")[nearest]])
    evidence = (unit(members.T @ vectors) @ weighting).T.toarray(order="C")
    usual = (counts @ evidence).max(axis=1).sum() / max(counts.sum(), 1)
    evidence[~is_known] = -_NEW_TERM_COST * usual
    return evidence


def _with_scores(
    scores: np.ndarray, tensors: Tensors, **entry: Any
) -> tuple[FamiliarityShape, Tensors]:
    quantiles = np.linspace(0, 1, min(len(scores), _MOST_SCORES))
    tensors = {**tensors, f"{_SCOPE}/scores": np.quantile(scores, quantiles).astype(np.float32)}
    return FamiliarityShape(scores=len(quantiles), **entry), tensors
