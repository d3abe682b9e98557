"""The skip-thought loss and the contrastive one, and what any objective builds its loss from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from skipthought.estimator import losses
from skipthought.estimator.collected import export_as, log_value
from skipthought.estimator.decoders import GraphDecoder
from skipthought.estimator.input_fn import Features
from skipthought.estimator.losses import MaskedLoss
from skipthought.estimator.plan import Plan
from skipthought.estimator.randomness import Randomness
from skipthought.network.decoder import IMPOSSIBLE, OUTPUT_WEIGHTS, OutputLayer
from skipthought.network.network import Encoded, Network
from skipthought.network.tensorflow.compat import Tensor, tf
from skipthought.network.tensorflow.ops import GraphOps
from skipthought.network.weights import Source
from skipthought.plugins import Objective, register_objective

SAMPLE_LOSSES = "dev_by_sample"  # the metric [decoders, sentences], for the log's samples
TEMPERATURE = 0.1
_SAMPLE_SENTENCES = 3
_EMBEDDING_LENGTH = 1.25  # as the tie sees it, so that it learns at one pace from any word vectors


@dataclass
class Batch:
    """A batch of pairs, with its sources encoded by the network."""

    features: Features
    plan: Plan
    is_training: bool
    ops: GraphOps
    network: Network
    encoded: Encoded
    random: Randomness
    source: Source  # of the objectives' own weights, which checkpoints keep and bundles do not

    def decay_steps(self) -> Tensor:
        """The plan's, as they are at each step."""
        steps = tf.py_func(lambda: np.int64(self.plan.decay_steps), [], tf.int64)
        return tf.cast(tf.reshape(steps, []), tf.float32)


@register_objective("decoders")
class Decoders(Objective):
    """The decoders' cross-entropy.

    This is the loss of Kiros et al. (2015): decode the previous and the next sentence.
    """

    def loss(self, batch: Batch) -> MaskedLoss:
        """[decoders * batch, max_length + 1]"""
        features = batch.features
        sampling = self.config.train.scheduled_sampling if batch.is_training else 0
        width = self.config.data.max_length + 1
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
            if sampling:
                progress = tf.cast(features["step"], tf.float32) / batch.decay_steps()
                probability = sampling * tf.minimum(progress, 1.0)
                seeds = batch.random.seed_series()
                outputs.append(decoder.scheduled_outputs(inputs, mask, probability, seeds))
            else:
                outputs.append(decoder.forced_outputs(inputs, mask))
            labels.append(tf.boolean_mask(features[f"{direction}_labels"], mask))
            masks.append(tf.pad(mask, [[0, 0], [0, width - tf.shape(mask)[1]]]))
        states = batch.random.dropout(tf.concat(outputs, 0))
        token_losses = _softmax(batch, layer, whole, states, tf.concat(labels, 0))
        joined = MaskedLoss.of_tokens(token_losses, tf.concat(masks, 0))
        if batch.is_training:
            for name, part in _by_direction(joined, batch).items():
                log_value(f"{name}_loss", part.scalar())
        return joined

    def metrics(self, loss: MaskedLoss, batch: Batch) -> dict[str, Any]:
        def mean_of(values: Tensor, shape: list[int], weights: Tensor) -> Any:
            weights = tf.broadcast_to(weights, shape)
            return tf.metrics.mean_tensor(tf.reshape(values, shape), tf.reshape(weights, shape))

        sides = len(batch.network.decoders)
        count = _SAMPLE_SENTENCES
        width = self.config.data.max_length + 1
        samples = tf.pad(tf.reshape(loss.by_batch(), [sides, -1]), [[0, 0], [0, count]])
        is_first_batch = tf.cast(tf.equal(batch.features["step"], 0), tf.float32)
        mean, update = loss.metric()
        parts = _by_direction(loss, batch)
        return {
            **{f"dev_{name}_loss": part.metric() for name, part in parts.items()},
            "dev_perplexity": (tf.exp(tf.cast(mean, tf.float64)), update),
            "dev_loss_by_position": mean_of(loss.by_time(), [width], loss.tokens(0)),
            SAMPLE_LOSSES: mean_of(samples[:, :count], [sides, count], is_first_batch),
        }

    def note(self, row: dict[str, Any], is_dev: bool) -> str:
        if is_dev:
            return f"full softmax, perplexity {row['dev_perplexity']:.1f}"
        return f"{self.config.train.softmax} softmax"


@register_objective("contrastive")
class Contrastive(Objective):
    """The contrastive loss, which picks a sentence's neighbours from its batch.

    This is Quick-Thought's (Logeswaran and Lee 2018).
    """

    def loss(self, batch: Batch) -> MaskedLoss:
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


class TiedOutput:
    """The output layer, tied to the embedding while it trains (after Press and Wolf 2017).

    A word's output weights are its own plus a linear map of its embedding. One step of the map then
    moves every word, where the sampled softmax reaches only a few. A bundle stores the sum.
    """

    def __init__(self, network: Network, plan: Plan) -> None:
        decoder = network.decoders["next"]  # which shares these with any other
        self._own = decoder.output
        self._embedding = decoder.embedding
        self._map = _tying_map(plan) if plan.method > 1 else None

    def whole(self) -> OutputLayer:
        # A gradient for every row of the embedding would make its whole update dense.
        return self._with_map(self._own, tf.stop_gradient(self._embedding))

    def rows(self, words: Tensor) -> OutputLayer:
        return self._with_map(losses.rows_of(self._own, words), tf.gather(self._embedding, words))

    def _with_map(self, own: OutputLayer, embedded: Tensor) -> OutputLayer:
        if self._map is None:
            return own
        return own._replace(weights=own.weights + embedded @ self._map)


def _tying_map(plan: Plan) -> Tensor:
    """[embedding size, decoder size]. It starts at zero."""
    shape = plan.architecture.embedding_size, plan.architecture.decoder_size
    length = np.sqrt(plan.decoder_embedding.var(axis=0).sum())
    scale = tf.constant_initializer(_EMBEDDING_LENGTH / max(length, 1e-6))
    with tf.variable_scope("output/tie", use_resource=True):
        matrix = tf.get_variable("map", shape, initializer=tf.zeros_initializer())
        return matrix * tf.get_variable("scale", [], initializer=scale, trainable=False)


def _by_direction(loss: MaskedLoss, batch: Batch) -> dict[str, MaskedLoss]:
    """Empty for pairs, which have one decoder."""
    directions = batch.network.decoders
    if len(directions) == 1:
        return {}
    parts = (tf.split(each, len(directions)) for each in loss)
    return dict(zip(directions, map(MaskedLoss, *parts)))


def _softmax(
    batch: Batch, layer: TiedOutput, whole: OutputLayer, states: Tensor, labels: Tensor
) -> Tensor:
    settings = batch.plan.config.train
    matmul = batch.ops.matmul
    if not batch.is_training:
        return losses.evaluation_softmax(whole, states, labels)
    if settings.softmax == "sampled":
        probabilities = losses.sampling_probabilities(
            batch.plan.corpus.decoded.counts, settings.sampled_words
        )
        return losses.sampled_softmax(
            layer.rows, states, labels, probabilities, batch.random.seed(), matmul
        )
    if settings.kernel == "fast":
        return losses.full_softmax_in_blocks(whole, states, labels, matmul)
    return losses.full_softmax(whole, states, labels, matmul)
