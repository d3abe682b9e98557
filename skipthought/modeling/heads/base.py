"""What a classifier makes of its logits. TensorFlow, NumPy and both exports all go through it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Sequence

import numpy as np

from skipthought.modeling.ops import Ops
from skipthought.modeling.weights import Tensor
from skipthought.system.devices import module_of

USUAL_THRESHOLD = 0.5


class Head(ABC):
    """Logits, probabilities and targets are [rows, labels].

    The gradient of a head's loss by its logits must be its probabilities less its targets.
    """

    name: str  # in model.json

    is_exclusive: bool  # whether a text has exactly one label

    def __init__(self, count: int, threshold: float = USUAL_THRESHOLD) -> None:
        self.count = count  # of labels
        self.threshold = threshold  # of a probability, if the decision needs one

    @abstractmethod
    def targets(self, labels: Sequence[Any], smoothing: float = 0.0) -> np.ndarray:
        """The probabilities that are right for rows with these labels, less that share of doubt."""

    @abstractmethod
    def balance(self, targets: np.ndarray) -> np.ndarray:
        """Weights that broadcast to the targets, so that a regression learns a rare label."""

    def fitted_threshold(self, probabilities: np.ndarray, targets: np.ndarray) -> float:
        """The one that decides best for these held-out rows."""
        return USUAL_THRESHOLD

    @abstractmethod
    def losses(self, ops: Ops, logits: Tensor, targets: Tensor) -> Tensor:
        """A row's loss is the sum of these."""

    @abstractmethod
    def probabilities(self, ops: Ops, logits: Tensor) -> Tensor: ...

    @abstractmethod
    def decisions(self, ops: Ops, probabilities: Tensor) -> Tensor:
        """1 for each label that a row is given, and otherwise 0."""

    @abstractmethod
    def curvatures(self, probabilities: Any, change: Any, weights: Any) -> Any:
        """The second derivative of the weighted loss along a change of the logits.

        For the solver, whose arrays are [rows, labels, problems]. It gives one for each problem.
        """


def problem_sums(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The sum of their products, for each problem."""
    return module_of(first).einsum("rkp,rkp->p", first, second)


def f1_scores(gold: np.ndarray, decisions: np.ndarray) -> tuple[float, float]:
    """Micro-F1, and macro-F1 over the labels that some row has. Both are [rows, labels] of bools.

    With one label a row, micro-F1 is the accuracy.
    """
    right = (gold & decisions).sum(axis=0)
    present = gold.sum(axis=0)
    sizes = present + decisions.sum(axis=0)
    by_label = 2 * right[present > 0] / sizes[present > 0]
    return 2 * right.sum() / max(sizes.sum(), 1), by_label.sum() / max(len(by_label), 1)
