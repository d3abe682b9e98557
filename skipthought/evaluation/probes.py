"""Logistic regression, for many folds and strengths at once.

Each problem minimises sum(loss) + |w|² / (2C) with a free intercept, as scikit-learn's does. All
share their features, so one matrix product serves them all, and nested cross-validation takes
seconds. The solver is conjugate gradients, preconditioned in the features' principal axes.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

_TOLERANCE = 1e-5  # what a step could still gain, in loss an example
_MAX_ITERATIONS = 300
_MAX_CELLS = 1 << 23  # of one working array


def fit_and_predict(
    features: Any, targets: np.ndarray, trains_on: np.ndarray, strengths: np.ndarray
) -> np.ndarray:
    """Probabilities [rows, classes, row sets, strengths], for every row, trained on or not.

    features [rows, size] may be sparse; targets [rows, classes] are distributions;
    trains_on [rows, row sets] is boolean; strengths are the values of C.
    """
    design, spread = _design(features, trains_on.any(axis=1))
    binary = targets.shape[1] == 2
    targets = (targets[:, 1:] if binary else targets).astype(np.float32)  # two need one logit
    per_set = max(design.shape) * targets.shape[1] * len(strengths)
    at_once = max(1, _MAX_CELLS // per_set)
    parts = []
    for start in range(0, trains_on.shape[1], at_once):
        sets = trains_on[:, start : start + at_once]
        masks = np.repeat(sets, len(strengths), axis=1).astype(np.float32)
        penalties = np.tile(1 / strengths, sets.shape[1]).astype(np.float32)
        chances = _solve(design, spread, targets[:, :, None], masks[:, None], penalties)
        parts.append(chances.reshape(*targets.shape, -1, len(strengths)))
    chances = np.concatenate(parts, axis=2)
    return np.concatenate([1 - chances, chances], axis=1) if binary else chances


def _design(features: Any, trained: np.ndarray) -> tuple[Any, np.ndarray]:
    """The features with a last column of ones, and each column's mean square.

    Centring and rotating change neither the penalty nor the predictions.
    """
    ones = np.ones((features.shape[0], 1), np.float32)
    if sparse.issparse(features):
        design = sparse.hstack([features, ones], format="csr", dtype=np.float32)
        return design, np.asarray(design[trained].power(2).mean(axis=0)).ravel()
    centred = (features - features[trained].mean(axis=0)).astype(np.float32, copy=False)
    sample = centred[trained][:: max(1, trained.sum() // 10_000)]
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    return np.hstack([centred @ axes, ones]), np.append(np.maximum(variances, 0), np.float32(1))


def _solve(
    design: Any, spread: np.ndarray, targets: np.ndarray, masks: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Every array is [rows or columns of the design, logits, problems], or broadcasts to it."""
    rows, columns = design.shape
    shape = (targets.shape[1], len(penalties))
    counts = masks.sum(axis=0)
    penalty = np.append(np.ones(columns - 1), 0).astype(np.float32)[:, None, None] * penalties
    # 0.1 stands for p(1 - p), the loss's curvature at a typical example.
    scale = (1 / (0.1 * counts * spread[:, None, None] + penalty)).astype(np.float32)
    weights, direction = (np.zeros((columns, *shape), np.float32) for _ in range(2))
    logits = np.zeros((rows, *shape), np.float32)
    chances = _chances(logits)
    last_gradient, last_size = direction, np.full(shape[1], np.inf, np.float32)
    for _ in range(_MAX_ITERATIONS):
        errors = ((chances - targets) * masks).reshape(rows, -1)
        gradient = (design.T @ errors).reshape(weights.shape) + penalty * weights
        scaled = scale * gradient
        size = _dot(gradient, scaled)
        going = size > _TOLERANCE * counts[0] * 0.1
        if not going.any():
            break
        carried = np.maximum(0, (size - _dot(last_gradient, scaled)) / last_size)  # Polak-Ribière
        direction = carried * direction - scaled
        last_gradient, last_size = gradient, size + 1e-30

        change = (design @ direction.reshape(columns, -1)).reshape(logits.shape)
        masked, penalised = change * masks, penalty * direction
        slope, stiffness = _dot(gradient, direction), _dot(penalised, direction)
        expected = (chances * masked).sum(axis=1, keepdims=True)
        curvature = _dot(chances * masked, masked) - _dot(expected, expected) + stiffness
        step = -slope / np.maximum(curvature, 1e-30) * going  # Newton's, along the direction
        for _ in range(20):
            moved = logits + step * change
            moved_chances = _chances(moved)
            rise = _dot(moved_chances - chances, masked) + step * stiffness  # in the slope
            overshot = np.abs(rise) > 1.5 * np.abs(slope)
            if not overshot.any():
                break
            step = np.where(overshot, step / 2, step)
        else:
            moved = logits + step * change
            moved_chances = _chances(moved)
        weights += step * direction
        logits, chances = moved, moved_chances
    return chances


def _chances(logits: np.ndarray) -> np.ndarray:
    if logits.shape[1] == 1:
        return 0.5 + 0.5 * np.tanh(0.5 * logits)
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("rkp,rkp->p", first, second)
