"""Quick-Thought's loss (Logeswaran and Lee 2018): pick each sentence's neighbours from the batch."""

from __future__ import annotations

import os

from skipthought.architecture import IMPOSSIBLE
from skipthought.graph.compat import Tensor, tf
from skipthought.graph.losses import MaskedLoss

_TEMPERATURE = float(os.environ.get("X_T", 0.1))
_WINDOW = int(os.environ.get("X_W", 1))


def contrastive_loss(
    thought: Tensor, rows: Tensor, documents: Tensor, network: object = None
) -> MaskedLoss:
    """[batch, batch], where the column is a neighbour of the row. `rows` are places in the corpus."""
    distances = tf.abs(rows[:, None] - rows)
    if os.environ.get("X_HEAD"):
        left, right = (tf.matmul(thought, network.variables[f"contrast/{s}"]) for s in "ab")
        if os.environ["X_HEAD"] == "dot":
            logits = tf.matmul(left, right, transpose_b=True) / 4
        else:
            left = tf.nn.l2_normalize(left - tf.reduce_mean(left, axis=0), axis=1)
            logits = tf.matmul(left, left, transpose_b=True) / _TEMPERATURE
    else:
        unit = tf.nn.l2_normalize(thought - tf.reduce_mean(thought, axis=0), axis=1)
        logits = tf.matmul(unit, unit, transpose_b=True) / _TEMPERATURE
    logits += IMPOSSIBLE * tf.cast(tf.equal(distances, 0), tf.float32)  # never itself
    are_neighbours = (
        (distances > 0) & (distances <= _WINDOW) & tf.equal(documents[:, None], documents)
    )
    return MaskedLoss(-tf.nn.log_softmax(logits), are_neighbours)
