"""The scales that join a classifier's parts, and so calibrate its probabilities."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.optimize import minimize

from skipthought.apps.classify.heads import Head
from skipthought.network.arrays.ops import ArrayOps

_LEAST_SCALE = 0.01
_PRIOR_STRENGTH = 0.5  # pulls the scales together, which matters only if few rows are held out
_FOLDS = 5


def calibrated_scales(logits: np.ndarray, targets: np.ndarray, head: Head) -> list[float]:
    """Temperature scaling (Guo et al. 2017), with a scale for each of [parts, rows, labels]."""
    parts, rows, _ = logits.shape
    usual = parts**-0.5
    # As in Platt's scaling, the targets allow that the next row may be the first mistake.
    doubt = 1 / (rows + 2)
    targets = (1 - doubt) * targets + doubt / head.count
    ops = ArrayOps()

    def loss_and_gradient(scales: np.ndarray) -> tuple[float, np.ndarray]:
        joined = scaled_sum(logits, scales)
        prior = _PRIOR_STRENGTH * np.sum((scales - usual) ** 2)
        loss = head.losses(ops, joined, targets).sum() + prior
        gradient = np.einsum("rl,prl->p", head.probabilities(ops, joined) - targets, logits)
        return loss, gradient + 2 * _PRIOR_STRENGTH * (scales - usual)

    bounds = [(_LEAST_SCALE, None)] * parts
    return minimize(loss_and_gradient, [usual] * parts, jac=True, bounds=bounds).x.round(4).tolist()


def scaled_sum(logits: np.ndarray, scales: Any) -> np.ndarray:
    return np.einsum("p,prl->rl", scales, logits)


def cross_fitted(logits: np.ndarray, targets: np.ndarray, head: Head) -> np.ndarray:
    """The logits of the same rows, each times the scales that the other rows give."""
    scaled = logits.copy()
    folds = np.arange(len(targets)) % _FOLDS
    for fold in np.unique(folds):
        scales = calibrated_scales(logits[:, folds != fold], targets[folds != fold], head)
        scaled[:, folds == fold] *= np.array(scales, np.float32)[:, None, None]
    return scaled
