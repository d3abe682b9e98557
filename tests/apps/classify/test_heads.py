"""What the solver takes for granted of a head."""

import numpy as np
import pytest

from skipthought.apps.classify.heads import OneLabel, SeveralLabels
from skipthought.evaluation.regression import _curvatures
from skipthought.network.arrays.ops import ArrayOps


@pytest.mark.parametrize("head", [OneLabel(3), SeveralLabels(3)], ids=lambda head: head.name)
def test_a_heads_gradient_and_curvature_are_those_of_its_loss(head):
    logits, change = np.random.RandomState(0).randn(2, 5, 3)
    targets = head.targets([0, 1, 2, 1, 0], smoothing=0.1)
    lower, middle, upper = (
        head.losses(ArrayOps(), logits + step * change, targets).sum() for step in (-1e-3, 0, 1e-3)
    )
    probabilities = head.probabilities(ArrayOps(), logits)
    assert np.sum((probabilities - targets) * change) == pytest.approx(
        (upper - lower) / 2e-3, rel=1e-4
    )
    (curvature,) = _curvatures(
        probabilities[:, :, None], change[:, :, None], 1.0, head.is_exclusive
    )
    assert curvature == pytest.approx((upper - 2 * middle + lower) / 1e-6, rel=1e-4)
