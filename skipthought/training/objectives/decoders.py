"""The skip-thought loss (Kiros et al. 2015): decode the previous and the next sentence."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from skipthought.config.schema import Config
from skipthought.modeling.architecture import DIRECTIONS
from skipthought.modeling.decoder import OutputLayer
from skipthought.modeling.weights import Tensor

if TYPE_CHECKING:
    from skipthought.backends.tensorflow.losses import MaskedLoss
    from skipthought.training.estimator.modes import GraphBatch

SAMPLE_LOSSES = "by_sample"  # the dev metric [decoders, sentences], for the log's samples
_SAMPLE_SENTENCES = 3


class DecodersObjective:
    stretch = least_rows = 1

    def __init__(self, config: Config) -> None:
        self._settings, self._width = config.train, config.data.max_length + 1
        self._directions = ["next"] if config.data.format == "pairs" else list(DIRECTIONS)
        self.network_parts: dict[str, Any] = {"decoders": self._directions}

    def loss(self, batch: GraphBatch) -> MaskedLoss:
        """[decoders * batch, max_length + 1]"""
        from skipthought.backends.tensorflow.compat import tf
        from skipthought.backends.tensorflow.decoder import GraphDecoder
        from skipthought.backends.tensorflow.losses import MaskedLoss

        features, outputs, labels, masks = batch.features, [], [], []
        for direction, weights in batch.network.decoders.items():
            decoder = GraphDecoder(batch.ops, weights, batch.encoded)
            inputs, mask = features[f"{direction}_inputs"], features[f"{direction}_mask"]
            if batch.is_training and self._settings.scheduled_sampling:
                progress = tf.cast(features["step"], tf.float32) / self._settings.decay_steps
                chance = self._settings.scheduled_sampling * tf.minimum(progress, 1.0)
                outputs.append(decoder.scheduled_outputs(inputs, mask, chance, batch.seed_series()))
            else:
                outputs.append(decoder.forced_outputs(inputs, mask))
            labels.append(tf.boolean_mask(features[f"{direction}_labels"], mask))
            masks.append(tf.pad(mask, [[0, 0], [0, self._width - tf.shape(mask)[1]]]))
        losses = self._softmax(batch, weights.output, tf.concat(outputs, 0), tf.concat(labels, 0))
        return MaskedLoss.of_tokens(losses, tf.concat(masks, 0))

    def dev_metrics(self, loss: MaskedLoss, batch: GraphBatch) -> dict[str, Any]:
        from skipthought.backends.tensorflow.compat import tf

        def mean_of(values: Tensor, shape: list[int], weights: Tensor) -> Any:
            weights = tf.broadcast_to(weights, shape)
            return tf.metrics.mean_tensor(tf.reshape(values, shape), tf.reshape(weights, shape))

        sides, count = len(self._directions), _SAMPLE_SENTENCES
        samples = tf.pad(tf.reshape(loss.by_batch(), [sides, -1]), [[0, 0], [0, count]])
        is_first_batch = tf.cast(tf.equal(batch.features["step"], 0), tf.float32)
        return {
            "by_position": mean_of(loss.by_time(), [self._width], loss.tokens(0)),
            SAMPLE_LOSSES: mean_of(samples[:, :count], [sides, count], is_first_batch),
        }

    def dev_row(self, loss: float, metrics: dict[str, Any]) -> dict[str, Any]:
        by_position = np.trim_zeros(metrics["by_position"], "b")
        return {
            "dev_perplexity": float(np.exp(loss)),
            "dev_loss_by_position": by_position.astype(float).round(4).tolist(),
        }

    def _softmax(
        self, batch: GraphBatch, layer: OutputLayer, outputs: Tensor, labels: Tensor
    ) -> Tensor:
        from skipthought.backends.tensorflow import softmax
        from skipthought.backends.tensorflow.compat import tf

        settings = self._settings
        if not batch.is_training:
            return softmax.evaluated(layer, outputs, labels)
        if settings.dropout:
            kept = tf.random.stateless_uniform(tf.shape(outputs), batch.seed()) >= settings.dropout
            outputs *= tf.cast(kept, tf.float32) / (1 - settings.dropout)
        if settings.softmax == "sampled":
            chances = softmax.sampling_chances(batch.counts, settings.sampled_words)
            return softmax.sampled(layer, outputs, labels, chances, batch.seed())
        full = softmax.full_in_blocks if settings.kernel == "fast" else softmax.full
        return full(layer, outputs, labels)
