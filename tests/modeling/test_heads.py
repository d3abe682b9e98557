"""A head is one class. Training, NumPy and both exports need nothing more of it."""

import numpy as np
import pytest

import skipthought
from skipthought.backends.arrays.ops import ArrayOps
from skipthought.corpus.labelled import Labelled
from skipthought.modeling.heads import HEADS
from skipthought.modeling.heads.base import Head, problem_sums
from skipthought.modeling.heads.one_label import OneLabel
from tests import toy
from tests.training.test_labels import LABELS, SMALL, TEXTS, exported_outputs, table, train


class EachByItself(Head):
    """A sigmoid for each label."""

    name = "each-by-itself"

    def targets(self, labels, smoothing=0.0):
        return (1 - smoothing) * np.eye(self.count)[list(labels)] + smoothing / 2

    def losses(self, ops, logits, targets):
        return (1 - targets) * logits - ops.activate("log_sigmoid", logits)

    def probabilities(self, ops, logits):
        return ops.activate("sigmoid", logits)

    def decisions(self, ops, probabilities):
        return ops.activate("round", probabilities)

    def curvatures(self, probabilities, change, weights):
        return problem_sums(probabilities * (1 - probabilities) * weights, change * change)


@pytest.mark.parametrize("head", [OneLabel(3), EachByItself(3)], ids=lambda head: head.name)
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
    (curvature,) = head.curvatures(probabilities[:, :, None], change[:, :, None], 1.0)
    assert curvature == pytest.approx((upper - 2 * middle + lower) / 1e-6, rel=1e-4)


@toy.needs_tensorflow
@pytest.mark.slow
def test_another_head_is_trained_stored_and_exported(tmp_path, monkeypatch):
    monkeypatch.setitem(HEADS, EachByItself.name, EachByItself)
    usual = Labelled.open
    monkeypatch.setattr(
        Labelled, "open", lambda folder: usual(folder)._replace(head_name=EachByItself.name)
    )
    rows = list(zip(TEXTS, LABELS))
    dev = {"data.dev": table(tmp_path / "dev.csv", rows[160:]), "train.max_steps": 40}
    model = train(tmp_path, rows[:160], **{**SMALL, **dev})
    totals = [sum(each.probability for each in found) for found in model.classify(TEXTS, top=4)]
    assert np.abs(np.subtract(totals, 1)).max() > 0.01  # which no softmax could give
    for format in ("onnx", "saved-model"):
        skipthought.export(model, tmp_path / f"{format}.onnx", format=format)
        outputs = exported_outputs(tmp_path / "run", tmp_path / f"{format}.onnx", TEXTS[:8])
        np.testing.assert_array_equal(outputs["decisions"], np.vstack([np.eye(4)] * 2))
