"""The skip-thought loss (Kiros et al. 2015): decode the previous and the next sentence."""

from __future__ import annotations

from typing import Any

from skipthought.estimator import losses
from skipthought.estimator.decoders import GraphDecoder
from skipthought.estimator.exported import export_as
from skipthought.estimator.logged import log_value
from skipthought.estimator.objectives.batch import Batch
from skipthought.estimator.tied_output import TiedOutput
from skipthought.network.decoder import OUTPUT_WEIGHTS, OutputLayer
from skipthought.network.tensorflow.compat import Tensor, tf

SAMPLE_LOSSES = "by_sample"  # the dev metric [decoders, sentences], for the log's samples
_SAMPLE_SENTENCES = 3


def loss(batch: Batch) -> losses.MaskedLoss:
    """[decoders * batch, max_length + 1]"""
    features = batch.features
    settings = batch.plan.config.train
    width = batch.plan.config.data.max_length + 1
    outputs = []
    labels = []
    masks = []
    layer = TiedOutput(batch.network, batch.plan)
    whole = layer.whole()
    export_as(OUTPUT_WEIGHTS, whole.weights)
    for direction, weights in batch.network.decoders.items():
        decoder = GraphDecoder(batch.ops, weights._replace(output=whole), batch.encoded)
        inputs = features[f"{direction}_inputs"]
        mask = features[f"{direction}_mask"]
        if batch.is_training and settings.scheduled_sampling:
            progress = tf.cast(features["step"], tf.float32) / batch.decay_steps()
            chance = settings.scheduled_sampling * tf.minimum(progress, 1.0)
            outputs.append(
                decoder.scheduled_outputs(inputs, mask, chance, batch.random.seed_series())
            )
        else:
            outputs.append(decoder.forced_outputs(inputs, mask))
        labels.append(tf.boolean_mask(features[f"{direction}_labels"], mask))
        masks.append(tf.pad(mask, [[0, 0], [0, width - tf.shape(mask)[1]]]))
    states = batch.random.dropout(tf.concat(outputs, 0))
    token_losses = _softmax(batch, layer, whole, states, tf.concat(labels, 0))
    joined = losses.MaskedLoss.of_tokens(token_losses, tf.concat(masks, 0))
    if batch.is_training:
        for name, part in _by_direction(joined, batch).items():
            log_value(f"{name}_loss", part.scalar())
    return joined


def metrics(loss: losses.MaskedLoss, batch: Batch) -> dict[str, Any]:
    def mean_of(values: Tensor, shape: list[int], weights: Tensor) -> Any:
        weights = tf.broadcast_to(weights, shape)
        return tf.metrics.mean_tensor(tf.reshape(values, shape), tf.reshape(weights, shape))

    sides = len(batch.network.decoders)
    count = _SAMPLE_SENTENCES
    width = batch.plan.config.data.max_length + 1
    samples = tf.pad(tf.reshape(loss.by_batch(), [sides, -1]), [[0, 0], [0, count]])
    is_first_batch = tf.cast(tf.equal(batch.features["step"], 0), tf.float32)
    mean, update = loss.metric()
    return {
        **{f"dev_{name}_loss": part.metric() for name, part in _by_direction(loss, batch).items()},
        "dev_perplexity": (tf.exp(tf.cast(mean, tf.float64)), update),
        "dev_loss_by_position": mean_of(loss.by_time(), [width], loss.tokens(0)),
        SAMPLE_LOSSES: mean_of(samples[:, :count], [sides, count], is_first_batch),
    }


def _by_direction(loss: losses.MaskedLoss, batch: Batch) -> dict[str, losses.MaskedLoss]:
    """Empty for pairs, which have one decoder."""
    directions = batch.network.decoders
    if len(directions) == 1:
        return {}
    parts = (tf.split(each, len(directions)) for each in loss)
    return dict(zip(directions, map(losses.MaskedLoss, *parts)))


def _softmax(
    batch: Batch, layer: TiedOutput, whole: OutputLayer, states: Tensor, labels: Tensor
) -> Tensor:
    settings = batch.plan.config.train
    matmul = batch.ops.matmul
    if not batch.is_training:
        return losses.evaluation_softmax(whole, states, labels)
    if settings.softmax == "sampled":
        chances = losses.sampling_chances(batch.plan.corpus.decoded.counts, settings.sampled_words)
        return losses.sampled_softmax(
            layer.rows, states, labels, chances, batch.random.seed(), matmul
        )
    if settings.kernel == "fast":
        return losses.full_softmax_in_blocks(whole, states, labels, matmul)
    return losses.full_softmax(whole, states, labels, matmul)
