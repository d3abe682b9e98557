"""The head for texts that each have exactly one label: a softmax."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from skipthought.modeling.heads.base import Head, problem_sums
from skipthought.modeling.ops import Ops
from skipthought.modeling.weights import Tensor


class OneLabel(Head):
    name = "one-label"
    is_exclusive = True

    def targets(self, labels: Sequence[Any], smoothing: float = 0.0) -> np.ndarray:
        is_right = np.arange(self.count) == np.reshape(labels, (-1, 1))
        return (1 - smoothing) * is_right + smoothing / self.count

    def balance(self, targets: np.ndarray) -> np.ndarray:
        weights = 1 / (targets @ targets.sum(axis=0))
        return (weights / weights.mean())[:, None]

    def losses(self, ops: Ops, logits: Tensor, targets: Tensor) -> Tensor:
        return -targets * ops.activate("log_softmax", logits)

    def probabilities(self, ops: Ops, logits: Tensor) -> Tensor:
        return ops.activate("softmax", logits)

    def decisions(self, ops: Ops, probabilities: Tensor) -> Tensor:
        return ops.activate("hardmax", probabilities)

    def curvatures(self, probabilities: Any, change: Any, weights: Any) -> Any:
        expected = (probabilities * change).sum(axis=1, keepdims=True)
        squares = problem_sums(probabilities * (change * weights), change)
        return squares - problem_sums(expected * weights, expected)
