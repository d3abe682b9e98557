"""Logistic regression, for many folds and values of C at once.

Each problem minimises sum(loss) + |w|² / (2C) with a free intercept, as scikit-learn's does. All
share their features, so one matrix product serves them all, and nested cross-validation takes
seconds. The solver is conjugate gradients, preconditioned in the features' principal axes.
"""

from __future__ import annotations

import itertools
from importlib import import_module
from typing import Any, Iterator

import numpy as np
from scipy import sparse

from skipthought.base.devices import ArrayModule, module_of, to_cpu
from skipthought.base.reading import in_blocks
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.weights import Affine

USUAL_C = 16.0
_TOLERANCE = 1e-6  # what a step could still gain, in loss an example
_ROUGH_TOLERANCE = 1e-3  # which takes under a third of the steps, and classifies as well
_MAX_ITERATIONS = 300
_ITERATIONS_A_LABEL = 20  # with several labels, more gained nothing on held-out rows
_MAX_HALVINGS = 20  # of a step that overshoots
_MAX_CELLS = 1 << 23  # of one working array
_LABEL_CELLS = 1 << 21  # the same with several labels, whose sparse features are far wider


def fit_and_predict(
    features: Any,
    targets: np.ndarray,
    trains_on: np.ndarray,
    Cs: np.ndarray,
    xp: ArrayModule = np,
) -> Iterator[np.ndarray]:
    """For each row set, probabilities [rows, classes, Cs] of every row, trained on or not.

    `features` [rows, size] may be sparse, `targets` [rows, classes] are distributions, and
    `trains_on` [rows, row sets] has weights. All are on the CPU, and `xp` does the work.
    """
    design, spread, _ = _design_matrix(features, trains_on.any(axis=1), xp)
    is_binary = targets.shape[1] == 2
    targets = (targets[:, 1:] if is_binary else targets).astype(np.float32)
    per_set = max(design.shape) * targets.shape[1] * len(Cs)
    at_once = max(1, _MAX_CELLS // per_set)
    for start in range(0, trains_on.shape[1], at_once):
        sets = trains_on[:, start : start + at_once]
        masks = np.repeat(sets, len(Cs), axis=1).astype(np.float32)
        penalties = np.tile(1 / Cs, sets.shape[1]).astype(np.float32)
        problems = map(xp.asarray, (targets[:, :, None], masks[:, None], penalties))
        probabilities = to_cpu(_solve(True, design, spread, *problems)[0])
        if is_binary:
            probabilities = np.concatenate([1 - probabilities, probabilities], axis=1)
        yield from np.split(probabilities, sets.shape[1], axis=2)


def fit_weights(
    features: Any, targets: np.ndarray, balance: np.ndarray, is_exclusive: bool, C: float = USUAL_C
) -> Affine:
    """A classifier's layer, on features of unit length. `balance` weighs the targets."""
    if not sparse.issparse(features):
        return _fit_weights(features, targets, balance, is_exclusive, C)
    used = np.unique(features.indices)
    layer = _fit_weights(features[:, used], targets, balance, is_exclusive, C)
    weights = np.zeros((features.shape[1], targets.shape[1]), np.float32)
    weights[used] = layer.weights
    return Affine(weights, layer.bias)


def _fit_weights(
    features: Any, targets: np.ndarray, balance: np.ndarray, is_exclusive: bool, C: float
) -> Affine:
    design, spread, axes = _design_matrix(features, np.ones(len(targets), bool), np)
    balance = balance.astype(np.float32)
    targets = targets.astype(np.float32)
    if is_exclusive:
        problems = (targets[:, :, None], balance[:, :, None], np.array([1 / C], "f4"))
        solution = _solve(True, design, spread, *problems, tolerance=_ROUGH_TOLERANCE)[1][:, :, 0]
    else:  # each label is a problem of its own
        solutions = []
        at_once = max(1, _LABEL_CELLS // max(design.shape))
        for labels in in_blocks(np.arange(targets.shape[1]), at_once):
            penalties = np.full(len(labels), 1 / C, "f4")
            problems = (targets[:, None, labels], balance[:, None, labels], penalties)
            solutions.append(_solve(False, design, spread, *problems)[1][:, 0])
        solution = np.hstack(solutions)
    weights = solution[:-1]
    bias = solution[-1]
    if axes is None:
        return Affine(weights, bias)
    return Affine(axes @ weights, bias - features.mean(axis=0) @ axes @ weights)


def _design_matrix(
    features: Any, trained: np.ndarray, xp: ArrayModule
) -> tuple[Any, np.ndarray, Any]:
    """The features with a last column of ones, each column's mean square, and any rotation.

    Centring and rotating change neither the penalty nor the predictions.
    """
    ones = np.ones((features.shape[0], 1), np.float32)
    if sparse.issparse(features):
        design = sparse.hstack([features, ones], format="csr", dtype=np.float32)
        spread = np.asarray(design[trained].power(2).mean(axis=0)).ravel()
        if xp is not np:
            design = import_module("cupyx.scipy.sparse").csr_matrix(design)
        return design, xp.asarray(spread), None
    features = xp.asarray(features, xp.float32)
    rows = xp.asarray(np.flatnonzero(trained))
    centred = features - features[rows].mean(axis=0)
    sample = centred[rows[:: max(1, len(rows) // 10_000)]]
    variances, axes = xp.linalg.eigh(sample.T @ sample / len(sample))
    spread = xp.concatenate([xp.maximum(variances, 0), xp.ones(1, xp.float32)])
    return xp.hstack([centred @ axes, xp.asarray(ones)]), spread, axes


def _solve(
    is_exclusive: bool,
    design: Any,
    spread: np.ndarray,
    targets: np.ndarray,
    masks: np.ndarray,
    penalties: np.ndarray,
    tolerance: float = _TOLERANCE,
) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities and the weights.

    Every array is [rows or columns of the design, logits, problems], or broadcasts to it.
    """
    xp = module_of(targets)
    rows, columns = design.shape
    shape = (targets.shape[1], len(penalties))
    counts = masks.sum(axis=0)
    is_penalised = np.arange(columns) < columns - 1
    penalty = xp.asarray(is_penalised[:, None, None], xp.float32) * penalties
    weights = xp.zeros((columns, *shape), np.float32)
    usual_curvature: Any = 0.1  # p(1 - p), at a typical example
    if not is_exclusive:  # a rare label starts from its odds, where the loss is flatter
        shares = ((targets * masks).sum(axis=0) + 0.5) / (counts + 1)
        weights[-1] = xp.log(shares / (1 - shares))
        usual_curvature = 0.3 * shares * (1 - shares)
    scale = (1 / (usual_curvature * counts * spread[:, None, None] + penalty)).astype(np.float32)
    direction = xp.zeros((columns, *shape), np.float32)
    logits = xp.zeros((rows, *shape), np.float32) + weights[-1]
    probabilities = _probabilities(logits, is_exclusive)
    last_gradient = direction
    last_size = xp.full(shape[1], np.inf, np.float32)
    for _ in range(_MAX_ITERATIONS if is_exclusive else _ITERATIONS_A_LABEL):
        errors = ((probabilities - targets) * masks).reshape(rows, -1)
        gradient = (design.T @ errors).reshape(weights.shape) + penalty * weights
        scaled = scale * gradient
        size = _problem_sums(gradient, scaled)
        is_unconverged = size > tolerance * counts[0]
        if not is_unconverged.any():
            break
        # Polak-Ribière's share of the last direction.
        beta = xp.maximum(0, (size - _problem_sums(last_gradient, scaled)) / last_size)
        direction = beta * direction - scaled
        last_gradient = gradient
        last_size = size + 1e-30

        change = (design @ direction.reshape(columns, -1)).reshape(logits.shape)
        masked = change * masks
        penalised = penalty * direction
        slope = _problem_sums(gradient, direction)
        stiffness = _problem_sums(penalised, direction)
        curvature = _curvatures(probabilities, change, masks, is_exclusive) + stiffness
        step = xp.where(is_unconverged, -slope / xp.maximum(curvature, 1e-30), 0)  # Newton's
        for halvings in itertools.count():
            new_logits = logits + step * change
            new_probabilities = _probabilities(new_logits, is_exclusive)
            slope_rise = _problem_sums(new_probabilities - probabilities, masked) + step * stiffness
            overshot = abs(slope_rise) > 1.5 * abs(slope)
            if not overshot.any() or halvings == _MAX_HALVINGS:
                break
            step = xp.where(overshot, step / 2, step)
        weights += step * direction
        logits = new_logits
        probabilities = new_probabilities
    return probabilities, weights


def _probabilities(logits: Any, is_exclusive: bool) -> Any:
    xp = module_of(logits)
    if is_exclusive and logits.shape[1] == 1:  # two labels need only one logit
        return 0.5 + 0.5 * xp.tanh(0.5 * logits)
    return ArrayOps(xp).activate("softmax" if is_exclusive else "sigmoid", logits)


def _curvatures(probabilities: Any, change: Any, weights: Any, is_exclusive: bool) -> Any:
    """For each problem, the second derivative of its loss along a change of the logits."""
    if not is_exclusive:
        return _problem_sums(probabilities * (1 - probabilities) * weights * change, change)
    expected = (probabilities * change).sum(axis=1, keepdims=True)
    squares = _problem_sums(probabilities * (change * weights), change)
    return squares - _problem_sums(expected * weights, expected)


def _problem_sums(first: Any, second: Any) -> Any:
    return module_of(first).einsum("rkp,rkp->p", first, second)
