"""Quick-Thought's loss (Logeswaran and Lee 2018): pick a sentence's neighbours from the batch."""

from __future__ import annotations

from skipthought.architecture import IMPOSSIBLE
from skipthought.graph.compat import Tensor, tf
from skipthought.graph.losses import MaskedLoss

TEMPERATURE = 0.1


def contrastive_loss(thought: Tensor, rows: Tensor, documents: Tensor) -> MaskedLoss:
    """[batch, batch], real where the two are neighbours. `rows` are places in the corpus."""
    distances = tf.abs(rows[:, None] - rows)
    unit = tf.nn.l2_normalize(thought - tf.reduce_mean(thought, axis=0), axis=1)
    logits = tf.matmul(unit, unit, transpose_b=True) / TEMPERATURE
    logits += IMPOSSIBLE * tf.cast(tf.equal(distances, 0), tf.float32)  # never itself
    are_neighbours = tf.equal(distances, 1) & tf.equal(documents[:, None], documents)
    return MaskedLoss(-tf.nn.log_softmax(logits), are_neighbours)
