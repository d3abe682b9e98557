"""The scales that join a classifier's parts, and so calibrate its probabilities."""

from __future__ import annotations

import itertools
from typing import Any, Sequence

import numpy as np
from scipy.optimize import minimize

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.modeling.heads.base import Head

_LEAST_SCALE = 0.01
_PRIOR_STRENGTH = 0.5  # pulls the scales together, which matters only if few rows are held out
_FOLDS = 5


def calibrated_scales(logits: np.ndarray, labels: Sequence[Any], head: Head) -> list[float]:
    """Temperature scaling (Guo et al. 2017), with a scale for each of [parts, rows, labels]."""
    parts, rows, _ = logits.shape
    usual = parts**-0.5
    # As in Platt's scaling, the targets allow that the next row may be the first mistake.
    targets = head.targets(labels, smoothing=1 / (rows + 2))
    ops = ArrayOps()

    def loss_and_gradient(scales: np.ndarray) -> tuple[float, np.ndarray]:
        joined = np.einsum("p,prl->rl", scales, logits)
        prior = _PRIOR_STRENGTH * np.sum((scales - usual) ** 2)
        loss = head.losses(ops, joined, targets).sum() + prior
        gradient = np.einsum("rl,prl->p", head.probabilities(ops, joined) - targets, logits)
        return loss, gradient + 2 * _PRIOR_STRENGTH * (scales - usual)

    bounds = [(_LEAST_SCALE, None)] * parts
    return minimize(loss_and_gradient, [usual] * parts, jac=True, bounds=bounds).x.round(4).tolist()


def cross_fitted(logits: np.ndarray, labels: Sequence[Any], head: Head) -> np.ndarray:
    """The logits of the same rows, each times the scales that the other rows give."""
    scaled = logits.copy()
    folds = np.arange(len(labels)) % _FOLDS
    for fold in np.unique(folds):
        others = list(itertools.compress(labels, folds != fold))
        scales = calibrated_scales(logits[:, folds != fold], others, head)
        scaled[:, folds == fold] *= np.array(scales, np.float32)[:, None, None]
    return scaled
