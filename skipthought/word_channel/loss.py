"""The word channel's loss, with its gradient written by hand.

It has two parts. Each query should pick its own context from the batch, which teaches what words
go together. And its cosines should rank the batch as BM25 does, which keeps exact matches strong.
"""

from __future__ import annotations

import numpy as np

TEMPERATURE = 0.1
_QUERY_TEMPERATURE = 0.05
BM25_WEIGHT = 8.0
_TINY = 1e-6


def loss_and_gradient(
    sums: np.ndarray, bm25: np.ndarray, trust: float = 1.0
) -> tuple[float, np.ndarray]:
    """`sums` are the vectors of the queries and then the contexts, before they are normalised.

    `trust` is the share of its usual weight that BM25's ranking gets.
    """
    unit, lengths = _normalized(sums)
    queries, contexts = np.split(unit, [len(bm25)])
    cosines = queries @ contexts.T

    asking, gradient = _contrastive_loss(cosines)
    answering, d_answering = _contrastive_loss(cosines[: len(contexts)].T)
    gradient[: len(contexts)] += d_answering.T
    ranking, d_ranking = _ranking_loss(cosines, bm25)
    gradient += trust * BM25_WEIGHT * d_ranking

    d_sums = _through_cosines(gradient, unit, lengths)
    return asking + answering + trust * BM25_WEIGHT * ranking, d_sums


def answering_gradient(sums: np.ndarray, is_right: np.ndarray) -> np.ndarray:
    """The gradient of the cross-entropy. `is_right` [queries, documents] has the targets."""
    unit, lengths = _normalized(sums)
    queries, documents = np.split(unit, [len(is_right)])
    targets = (is_right / is_right.sum(axis=1, keepdims=True)).astype(np.float32)
    errors = _softmax(queries @ documents.T / _QUERY_TEMPERATURE) - targets
    return _through_cosines(errors / (_QUERY_TEMPERATURE * len(errors)), unit, lengths)


def _through_cosines(d_cosines: np.ndarray, unit: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    queries, contexts = np.split(unit, [len(d_cosines)])
    d_unit = np.vstack([d_cosines @ contexts, d_cosines.T @ queries])
    return (d_unit - unit * (d_unit * unit).sum(axis=1, keepdims=True)) / lengths


def _contrastive_loss(cosines: np.ndarray) -> tuple[float, np.ndarray]:
    """The cross-entropy of row i picking column i, modulo the number of columns."""
    rows = np.arange(len(cosines))
    right = rows, rows % cosines.shape[1]
    probabilities = _softmax(cosines / TEMPERATURE)
    loss = -float(np.log(probabilities[right]).mean())
    probabilities[right] -= 1
    return loss, probabilities / (TEMPERATURE * len(rows))


def _ranking_loss(cosines: np.ndarray, bm25: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean squared difference, after each query's scores are standardised on both sides."""
    ours, spread = _standardised(cosines)
    theirs, their_spread = _standardised(bm25)
    # A query teaches nothing if it matches no context, or all alike.
    errors = np.where(their_spread > 2 * _TINY, ours - theirs, 0)
    gradient = errors - ours * (errors * ours).mean(axis=1, keepdims=True)
    return float((errors**2).mean()), gradient * (2 / errors.size) / spread


def _softmax(logits: np.ndarray) -> np.ndarray:
    """Cosines are bounded, so these logits cannot overflow."""
    exponentials = np.exp(logits)
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def _standardised(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spread = scores.std(axis=1, keepdims=True) + _TINY
    return (scores - scores.mean(axis=1, keepdims=True)) / spread, spread


def imitation_gradient(sums: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The gradient of the mean of 1 - cosine. The targets have unit length."""
    unit, lengths = _normalized(sums)
    return (unit * (unit * targets).sum(axis=1, keepdims=True) - targets) / (lengths * len(sums))


def _normalized(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), _TINY)
    return sums / lengths, lengths
