"""What a classifier makes of its logits. TensorFlow, NumPy and both exports all go through it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Sequence

import numpy as np

from skipthought.modeling.ops import Ops
from skipthought.modeling.weights import Tensor
from skipthought.system.devices import module_of


class Head(ABC):
    """Logits, probabilities and targets are [rows, labels].

    The gradient of a head's loss by its logits must be its probabilities less its targets.
    """

    name: str  # in model.json

    def __init__(self, count: int) -> None:
        self.count = count  # of labels

    @abstractmethod
    def targets(self, labels: Sequence[Any], smoothing: float = 0.0) -> np.ndarray:
        """The probabilities that are right for rows with these labels, less that share of doubt."""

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
