"""Adds complement naive Bayes (Rennie et al. 2003) to the regression on terms.

It trusts a rare term that the regression passes over. Both are linear in the same features, so
their sum is stored as one layer, and takes no more time to run.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix

from skipthought.apps.classify.calibration import calibrated_scales
from skipthought.apps.classify.features import Examples, Features, Layers
from skipthought.apps.classify.guessing import Guessed
from skipthought.apps.classify.labelled import Labelled
from skipthought.apps.classify.parts import TERM_PART
from skipthought.network.weights import Affine

_SMOOTHING = 0.1


def with_naive_bayes(
    labelled: Labelled,
    features: Features,
    guessed: list[Guessed],
    layers: Layers,
    logits: dict[str, np.ndarray],
) -> tuple[Layers, dict[str, np.ndarray]]:
    """The model's layers and the out-of-fold logits. Those logits decide how much is added.

    `guessed` has each fold's guesses, and last those of the model, if there are any.
    """
    if TERM_PART not in logits or not labelled.head.is_exclusive:
        return layers, logits
    terms = features.by_part[TERM_PART]
    examples = [each.examples for each in guessed]
    if not guessed:
        trains = features.training_rows(labelled.learnt, labelled.folds)
        examples = [Examples(rows, features.targets[rows]) for rows in trains]
    by_fold = zip(labelled.folds, examples)
    added = np.vstack([terms[fold.test] @ _weights(terms, learnt) for fold, learnt in by_fold])
    targets = labelled.head.targets(labelled.scored.labels)
    *scales, scale = calibrated_scales(np.stack([*logits.values(), added]), targets, labelled.head)
    share = scale / (scale + dict(zip(logits, scales))[TERM_PART])
    weights, bias = layers[TERM_PART]
    weights = (1 - share) * weights + share * _weights(terms, examples[-1])
    return (
        {**layers, TERM_PART: Affine(weights, (1 - share) * bias)},
        {**logits, TERM_PART: (1 - share) * logits[TERM_PART] + share * added},
    )


def _weights(terms: csr_matrix, examples: Examples) -> np.ndarray:
    """[terms, labels]: how rare each term is in the other classes, which all weigh alike."""
    rows = terms[examples.rows]
    used = np.unique(rows.indices)
    sizes = examples.targets.sum(axis=0)
    counts = rows[:, used].T @ (examples.targets * sizes.mean() / np.maximum(sizes, 1))
    elsewhere = counts.sum(axis=1, keepdims=True) - counts + _SMOOTHING
    rarities = -np.log(elsewhere / elsewhere.sum(axis=0))
    weights = np.zeros((terms.shape[1], len(sizes)), np.float32)
    weights[used] = rarities - rarities.mean(axis=1, keepdims=True)
    return weights
