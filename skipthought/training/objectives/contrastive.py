"""Quick-Thought's loss (Logeswaran and Lee 2018): pick a sentence's neighbours from the batch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from skipthought.config.schema import Config
from skipthought.modeling.decoder import IMPOSSIBLE
from skipthought.system.errors import UserError

if TYPE_CHECKING:
    from skipthought.backends.tensorflow.losses import MaskedLoss
    from skipthought.training.estimator.modes import GraphBatch

TEMPERATURE = 0.1
_STRETCH = 16


class ContrastiveObjective:
    least_rows = 2
    network_parts: dict[str, Any] = {}

    def __init__(self, config: Config) -> None:
        if config.data.format == "pairs":
            raise UserError("objective.contrastive must be 0 when data.format is pairs.")
        if config.train.batch_size < 4:
            raise UserError("objective.contrastive needs a train.batch_size of at least 4.")
        self.stretch = min(_STRETCH, config.train.batch_size)

    def loss(self, batch: GraphBatch) -> MaskedLoss:
        """[batch, batch], real where the two sentences are neighbours."""
        from skipthought.backends.tensorflow.compat import tf
        from skipthought.backends.tensorflow.losses import MaskedLoss

        thought = batch.encoded.thought
        rows, documents = batch.features["row"], batch.features["document"]
        distances = tf.abs(rows[:, None] - rows)
        unit = tf.nn.l2_normalize(thought - tf.reduce_mean(thought, axis=0), axis=1)
        logits = tf.matmul(unit, unit, transpose_b=True) / TEMPERATURE
        logits += IMPOSSIBLE * tf.cast(tf.equal(distances, 0), tf.float32)  # never itself
        are_neighbours = tf.equal(distances, 1) & tf.equal(documents[:, None], documents)
        return MaskedLoss(-tf.nn.log_softmax(logits), are_neighbours)

    def dev_metrics(self, loss: MaskedLoss, batch: GraphBatch) -> dict[str, Any]:
        return {}

    def dev_row(self, loss: float, metrics: dict[str, Any]) -> dict[str, Any]:
        return {"dev_contrastive_loss": loss}
