"""Fits a logistic regression on the labelled rows, for each linear part."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
from scipy.sparse import issparse

from skipthought.apps.classify.calibration import calibrated_scales, scaled_sum
from skipthought.apps.classify.features import Features, Layers
from skipthought.apps.classify.heads import Head
from skipthought.apps.classify.labelled import Fold
from skipthought.base.threads import in_parallel
from skipthought.evaluation.regression import USUAL_C, fit_weights
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.weights import Affine

_STRENGTHS = (USUAL_C, 2.0)  # C. The second suits many rows whose labels are noisy


class LinearFitter:
    def __init__(self, features: Features, head: Head) -> None:
        self._features = features
        self._head = head
        self._strength = USUAL_C

    def fit(self, learnt: np.ndarray, folds: Sequence[Fold]) -> list[Layers]:
        """The layers of each fold, and last those of the model."""
        trains = self._features.training_rows(learnt, folds)
        by_fold = self._choose_strength(trains[0], folds[0].test) if len(folds) == 1 else []
        return by_fold + in_parallel(self.from_labels, trains[len(by_fold) :])

    def from_labels(self, rows: np.ndarray) -> Layers:
        targets = self._features.targets[rows]
        by_part = self._features.by_part.items()
        return {part: self._regression(features[rows], targets) for part, features in by_part}

    def _regression(self, features: Any, targets: np.ndarray) -> Affine:
        if not issparse(features):
            return fit_weights(features, targets, self._head, self._strength)
        used = np.unique(features.indices)
        layer = fit_weights(features[:, used], targets, self._head, self._strength)
        weights = np.zeros((features.shape[1], self._head.count), np.float32)
        weights[used] = layer.weights
        return Affine(weights, layer.bias)

    def _choose_strength(self, train: np.ndarray, test: np.ndarray) -> list[Layers]:
        """By the held-out rows' loss. It returns the best layers, as the first fold's."""
        targets = self._features.targets[test]
        trials = []
        for strength in _STRENGTHS if self._features.by_part else ():
            self._strength = strength
            layers = self.from_labels(train)
            logits = np.stack(list(self._features.logits(layers, test).values()))
            joined = scaled_sum(logits, calibrated_scales(logits, targets, self._head))
            trials.append((self._head.losses(ArrayOps(), joined, targets).sum(), strength, layers))
        if not trials:
            return []
        _, self._strength, layers = min(trials, key=lambda trial: trial[0])
        return [layers]
