"""Makes a classifier's probabilities true of the pile, and finds thresholds that hold on it."""

from __future__ import annotations

from typing import Mapping

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaincinv, softmax

from skipthought.apps.classify.heads import Head
from skipthought.network.arrays.ops import ArrayOps

_LEAST_SCALE = 0.01
_PRIOR_STRENGTH = 0.5  # pulls the scales together, which matters only if few rows are held out
_FOLDS = 5
_EM_ROUNDS = 30
_RISK = 0.1  # that a threshold does not hold
_MANY_ROWS = 500


def calibrated_scales(
    logits: Mapping[str, np.ndarray], targets: np.ndarray, head: Head
) -> dict[str, float]:
    """Temperature scaling (Guo et al. 2017), with a scale for each part's [rows, labels]."""
    stacked = np.stack(list(logits.values()))
    parts, rows, _ = stacked.shape
    usual = parts**-0.5
    # As in Platt's scaling, the targets allow that the next row may be the first mistake.
    doubt = 1 / (rows + 2)
    targets = (1 - doubt) * targets + doubt / head.count
    ops = ArrayOps()

    def loss_and_gradient(scales: np.ndarray) -> tuple[float, np.ndarray]:
        joined = np.einsum("p,prl->rl", scales, stacked)
        prior = _PRIOR_STRENGTH * np.sum((scales - usual) ** 2)
        loss = head.losses(ops, joined, targets).sum() + prior
        gradient = np.einsum("rl,prl->p", head.probabilities(ops, joined) - targets, stacked)
        return loss, gradient + 2 * _PRIOR_STRENGTH * (scales - usual)

    bounds = [(_LEAST_SCALE, None)] * parts
    found = minimize(loss_and_gradient, [usual] * parts, jac=True, bounds=bounds)
    return dict(zip(logits, found.x.round(4).tolist()))


def scaled_sum(logits: Mapping[str, np.ndarray], scales: Mapping[str, float]) -> np.ndarray:
    return np.sum([scale * logits[part] for part, scale in scales.items()], axis=0)


def class_shares(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """In a pile, by expectation maximisation (Saerens, Latinne and Decaestecker 2002).

    `logits` are of its unlabelled rows, by a model to which the classes are equally common.
    """
    known = targets.sum(axis=0) + 1
    shares = np.full(len(known), 1 / len(known))
    for _ in range(_EM_ROUNDS):
        counts = known + softmax(logits + np.log(shares), axis=1).sum(axis=0)
        shares = counts / counts.sum()
    return shares


def review_thresholds(confidences: np.ndarray, is_right: np.ndarray) -> list[tuple[float, float]]:
    """Each is a precision and the least confidence that has it. The loosest threshold is first.

    With many random rows, the precision is Clopper and Pearson's lower bound, by the rows of that
    confidence or more (Geifman and El-Yaniv 2017).
    """
    order = np.argsort(-confidences, kind="stable")
    least = np.floor(1e4 * confidences[order].astype(float)) / 1e4
    right = np.cumsum(is_right[order])
    wrong = np.cumsum(~is_right[order])
    if len(order) >= _MANY_ROWS:
        precisions = betaincinv(np.maximum(right, 1e-9), wrong + 1, _RISK)
    else:
        # Few rows would pass that bound only by luck. So each answer must itself be that likely,
        # and the rows must bear it out even if the next one were wrong.
        precisions = np.minimum(least, right / (right + wrong + 1))
    precisions = np.floor(200 * precisions) / 200
    found = [(0.0, 0.0)]
    for row in reversed(np.flatnonzero(np.diff(least, append=-1))):
        if precisions[row] > found[-1][0]:
            found.append((float(precisions[row]), float(least[row])))
    return found[1:]


def cross_fitted(logits: Mapping[str, np.ndarray], targets: np.ndarray, head: Head) -> np.ndarray:
    """The parts' sum for each row, by the scales that other rows give."""
    joined = np.zeros((len(targets), head.count), np.float32)
    folds = np.arange(len(targets)) % _FOLDS
    for fold in np.unique(folds):
        others = {part: each[folds != fold] for part, each in logits.items()}
        scales = calibrated_scales(others, targets[folds != fold], head)
        joined[folds == fold] = scaled_sum(logits, scales)[folds == fold]
    return joined
