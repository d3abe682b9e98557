"""Quick-Thought's loss (Logeswaran and Lee 2018): pick a sentence's neighbours from the batch."""

from __future__ import annotations

from typing import Any

from skipthought.estimator.losses import MaskedLoss
from skipthought.estimator.objectives.batch import Batch
from skipthought.network.decoder import IMPOSSIBLE
from skipthought.network.tensorflow.compat import tf

TEMPERATURE = 0.1


def loss(batch: Batch) -> MaskedLoss:
    """[batch, batch], real where the two sentences are neighbours."""
    thought = batch.encoded.thought
    rows = batch.features["row"]
    documents = batch.features["document"]
    distances = tf.abs(rows[:, None] - rows)
    unit = tf.nn.l2_normalize(thought - tf.reduce_mean(thought, axis=0), axis=1)
    logits = tf.matmul(unit, unit, transpose_b=True) / TEMPERATURE
    logits = tf.where_v2(tf.equal(distances, 0), IMPOSSIBLE, logits)  # never itself
    are_neighbours = tf.equal(distances, 1) & tf.equal(documents[:, None], documents)
    return MaskedLoss(-tf.nn.log_softmax(logits), are_neighbours)


def metrics(loss: MaskedLoss, batch: Batch) -> dict[str, Any]:
    return {}
