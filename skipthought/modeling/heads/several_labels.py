"""The head for texts that have any number of labels, or none: a sigmoid for each label."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from skipthought.modeling.heads.base import Head, f1_scores, problem_sums
from skipthought.modeling.ops import Ops
from skipthought.modeling.weights import Tensor

_LEAST_ROWS = 10
_THRESHOLDS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1)


class SeveralLabels(Head):
    name = "several-labels"
    is_exclusive = False

    def targets(self, labels: Sequence[Any], smoothing: float = 0.0) -> np.ndarray:
        is_right = np.zeros((len(labels), self.count), np.float32)
        for row, places in enumerate(labels):
            is_right[row, places] = 1
        return (1 - smoothing) * is_right + smoothing / self.count

    def balance(self, targets: np.ndarray) -> np.ndarray:
        """The root of the odds against a label. The whole odds did worse on held-out rows."""
        present = targets.sum(axis=0)
        weights = np.where(targets > 0, np.sqrt((len(targets) - present + 1) / (present + 1)), 1)
        return weights / weights.mean(axis=0)

    def fitted_threshold(self, probabilities: np.ndarray, targets: np.ndarray) -> float:
        """It has the best sum of micro-F1 and macro-F1. Of equals, the nearest to a half."""
        gold = targets > 0
        is_common = gold.sum(axis=0) >= _LEAST_ROWS  # a rarer label's F1 is mostly chance

        def score(threshold: float) -> float:
            decisions = probabilities > threshold
            micro_f1, _ = f1_scores(gold, decisions)
            _, macro_f1 = f1_scores(gold[:, is_common], decisions[:, is_common])
            return micro_f1 + macro_f1

        return max(_THRESHOLDS, key=score)

    def losses(self, ops: Ops, logits: Tensor, targets: Tensor) -> Tensor:
        present = targets * ops.activate("log_sigmoid", logits)
        absent = (1 - targets) * ops.activate("log_sigmoid", -logits)
        return -present - absent

    def probabilities(self, ops: Ops, logits: Tensor) -> Tensor:
        return ops.activate("sigmoid", logits)

    def decisions(self, ops: Ops, probabilities: Tensor) -> Tensor:
        threshold = np.full(1, self.threshold, np.float32)
        return ops.activate("step", ops.add([probabilities, threshold], [1.0, -1.0]))

    def curvatures(self, probabilities: Any, change: Any, weights: Any) -> Any:
        return problem_sums(probabilities * (1 - probabilities) * weights * change, change)
