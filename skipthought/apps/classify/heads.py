"""What a classifier makes of its logits, for one label a text or for several."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Dict, Sequence, Type

import numpy as np

from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.ops import Ops
from skipthought.network.weights import Tensor

USUAL_THRESHOLD = 0.5
_LEAST_ROWS = 10
_THRESHOLDS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1)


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

    def tuned(self, probabilities: np.ndarray, targets: np.ndarray) -> Head:
        """With the threshold that decides best for these held-out rows."""
        return self

    def chosen(self, probabilities: np.ndarray) -> np.ndarray:
        """The decisions, as an array of bools."""
        return self.decisions(ArrayOps(), probabilities) > 0

    @abstractmethod
    def losses(self, ops: Ops, logits: Tensor, targets: Tensor) -> Tensor:
        """A row's loss is the sum of these."""

    @abstractmethod
    def probabilities(self, ops: Ops, logits: Tensor) -> Tensor: ...

    @abstractmethod
    def decisions(self, ops: Ops, probabilities: Tensor) -> Tensor:
        """1 for each label that a row is given, and otherwise 0."""

    @abstractmethod
    def confidences(self, probabilities: np.ndarray) -> np.ndarray:
        """[rows]: the probability of a row's answer, or of the least sure of its decisions."""


def f1_scores(gold: np.ndarray, decisions: np.ndarray) -> tuple[float, float]:
    """Micro-F1, and macro-F1 over the labels that some row has. Both are [rows, labels] of bools.

    With one label a row, micro-F1 is the accuracy.
    """
    right = (gold & decisions).sum(axis=0)
    present = gold.sum(axis=0)
    sizes = present + decisions.sum(axis=0)
    by_label = 2 * right[present > 0] / sizes[present > 0]
    return 2 * right.sum() / max(sizes.sum(), 1), by_label.sum() / max(len(by_label), 1)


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

    def confidences(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.max(axis=1)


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

    def tuned(self, probabilities: np.ndarray, targets: np.ndarray) -> Head:
        """It has the best sum of micro-F1 and macro-F1. Of equals, the nearest to a half."""
        gold = targets > 0
        is_common = gold.sum(axis=0) >= _LEAST_ROWS  # a rarer label's F1 is mostly chance

        def score(threshold: float) -> float:
            decisions = probabilities > threshold
            micro_f1, _ = f1_scores(gold, decisions)
            _, macro_f1 = f1_scores(gold[:, is_common], decisions[:, is_common])
            return micro_f1 + macro_f1

        return SeveralLabels(self.count, max(_THRESHOLDS, key=score))

    def losses(self, ops: Ops, logits: Tensor, targets: Tensor) -> Tensor:
        present = targets * ops.activate("log_sigmoid", logits)
        absent = (1 - targets) * ops.activate("log_sigmoid", -logits)
        return -present - absent

    def probabilities(self, ops: Ops, logits: Tensor) -> Tensor:
        return ops.activate("sigmoid", logits)

    def decisions(self, ops: Ops, probabilities: Tensor) -> Tensor:
        threshold = np.full(1, self.threshold, np.float32)
        return ops.activate("step", ops.add([probabilities, threshold], [1.0, -1.0]))

    def confidences(self, probabilities: np.ndarray) -> np.ndarray:
        is_given = probabilities > self.threshold
        return np.where(is_given, probabilities, 1 - probabilities).min(axis=1)


HEADS: Dict[str, Type[Head]] = {head.name: head for head in (OneLabel, SeveralLabels)}
