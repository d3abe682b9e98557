"""The masked sequence loss, and the softmaxes that give each token's part of it.

A softmax takes a decoder's outputs [tokens, size] and their labels [tokens].
"""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import numpy as np

from skipthought.network.decoder import OutputLayer
from skipthought.network.tensorflow.compat import Tensor, serial_loop, step_array, tf
from skipthought.network.tensorflow.precision import FLOAT32, Matmul
from skipthought.text.vocab import END, PAD, START, word_shares

_TOKEN_BLOCK = 512
_VOCABULARY_BLOCK = 256
_VOCABULARY_PARTS = 8
_UNEQUAL_WEIGHTS = "Tokens of unequal weight need full_softmax, and not full_softmax_in_blocks"


class MaskedLoss(NamedTuple):
    """A loss for each token. Every mean is over real tokens, and is 0 where there are none."""

    losses: Tensor  # [batch, time]
    mask: Tensor  # [batch, time], boolean

    @classmethod
    def of_tokens(cls, losses: Tensor, mask: Tensor) -> MaskedLoss:
        """From the real tokens' losses, sentence after sentence."""
        return cls(tf.scatter_nd(tf.where(mask), losses, tf.shape(mask, out_type=tf.int64)), mask)

    def scalar(self) -> Tensor:
        return self._mean(axis=None)

    def by_batch(self) -> Tensor:
        """[batch]: the mean of each sentence."""
        return self._mean(axis=1)

    def by_time(self) -> Tensor:
        """[time]: the mean at each position."""
        return self._mean(axis=0)

    def tokens(self, axis: int | None = None) -> Tensor:
        return tf.reduce_sum(tf.cast(self.mask, tf.float32), axis)

    def metric(self) -> Any:
        """The mean over all batches, as a metric of the Estimator."""
        return tf.metrics.mean(self.scalar(), self.tokens())

    def _mean(self, axis: int | None) -> Tensor:
        total = tf.reduce_sum(tf.where_v2(self.mask, self.losses, 0.0), axis)
        return total / tf.maximum(self.tokens(axis), 1.0)


def logits(layer: OutputLayer, states: Tensor, matmul: Matmul = FLOAT32) -> Tensor:
    return tf.nn.bias_add(matmul(states, layer.weights, transpose_b=True), layer.bias)


def full_softmax(
    layer: OutputLayer, states: Tensor, labels: Tensor, matmul: Matmul = FLOAT32
) -> Tensor:
    """[tokens]: the negative log-probability of each label."""
    return tf.nn.sparse_softmax_cross_entropy_with_logits(
        labels=labels, logits=logits(layer, states, matmul)
    )


def sampled_softmax(
    rows: Callable[[Tensor], OutputLayer],
    states: Tensor,
    labels: Tensor,
    probabilities: np.ndarray,
    seed: Tensor,
    matmul: Matmul = FLOAT32,
) -> Tensor:
    """The same, against only a sample of the other words. Each is drawn with its own probability.

    Taking the log of that probability off every logit makes the full softmax the optimum. `rows`
    gives the output layer of some words.
    """
    probabilities = tf.constant(probabilities, tf.float32)
    draws = tf.random.stateless_uniform(tf.shape(probabilities), seed)
    words = tf.cast(tf.where(draws < probabilities)[:, 0], tf.int32)
    # The sampled words come first, so a label is among them if its place is below their number.
    distinct, places = tf.unique(tf.concat([words, labels], axis=0))
    count = tf.size(words)
    places = places[count:]
    layer = rows(distinct)
    layer = layer._replace(bias=layer.bias - tf.log(tf.gather(probabilities, distinct)))
    sampled = logits(OutputLayer(layer.weights[:count], layer.bias[:count]), states, matmul)
    right = _label_logits(layer, states, places)
    log_total = _log_sum_exp(sampled)
    with_label = log_total + tf.nn.softplus(right - log_total)
    return tf.where_v2(places < count, log_total, with_label) - right


@tf.custom_gradient
def _log_sum_exp(scores: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """Of each row. The stock one's gradient passes over the matrix several more times."""
    peak = tf.reduce_max(scores, axis=1)
    powers = tf.exp(scores - peak[:, None])
    total = tf.reduce_sum(powers, axis=1)
    return peak + tf.log(total), lambda upstream: powers * (upstream / total)[:, None]


def sampling_probabilities(counts: np.ndarray, sample_size: int) -> np.ndarray:
    """Each word's probability of being in the sample. They sum to its size."""
    weights = word_shares(counts) ** 0.75
    weights[[PAD, START]] = 0
    if sample_size >= np.count_nonzero(weights):
        return (weights > 0).astype(float)
    weights[END] = weights.sum()  # always drawn: oneDNN aborts on an empty sample
    ordered = np.sort(weights)[::-1]
    # With the k commonest certain, the others share what is left of the sample.
    scales = (sample_size - np.arange(sample_size)) / np.cumsum(ordered[::-1])[::-1][:sample_size]
    certain = np.argmax(scales * ordered[:sample_size] <= 1)
    return np.minimum(weights * scales[certain], 1)


def full_softmax_in_blocks(
    layer: OutputLayer, states: Tensor, labels: Tensor, matmul: Matmul = FLOAT32
) -> Tensor:
    """Takes a block of tokens at a time, with its gradient, so all the logits never exist at once.

    The vocabulary is cut into parts too, because the allocator clears a large tensor at each use.
    So every token's loss must have the same weight, as in the scalar loss. Others are refused.
    """
    words, size = map(int, layer.weights.shape)
    sizes = list(map(len, np.array_split(range(words), min(words, _VOCABULARY_PARTS))))

    @tf.custom_gradient
    def run(
        states: Tensor, weights: Tensor, bias: Tensor
    ) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
        blocks = (tf.size(labels) - 1) // _TOKEN_BLOCK + 1
        rounded = tf.split(matmul.rounded(weights), sizes)  # once, and not for each block
        parts = list(map(OutputLayer, rounded, tf.split(bias, sizes)))

        def block(index: Tensor, logs: Any, d_states: Any, d_parts: list[OutputLayer]) -> Any:
            block_states = states[index * _TOKEN_BLOCK : (index + 1) * _TOKEN_BLOCK]
            log_total, d_block, d_more = _normalizer(parts, block_states, matmul)
            d_parts = tf.nest.map_structure(tf.add, d_parts, d_more)
            return index + 1, logs.write(index, log_total), d_states.write(index, d_block), d_parts

        zeros = tf.nest.map_structure(lambda part: tf.zeros(part.shape), parts)
        first = (0, step_array(blocks, 1), step_array(blocks, size), zeros)
        _, logs, d_states, d_parts = serial_loop(blocks, block, first)

        def gradient(upstream: Tensor) -> list[Tensor]:
            # So far these are of the normaliser. The labels' own logits are taken off here.
            rows = labels[:, None]
            d_weights, d_bias = (tf.concat(each, 0) for each in zip(*d_parts))
            gradients = [
                d_states.concat() - tf.gather(weights, labels),
                tf.tensor_scatter_nd_sub(d_weights, rows, states),
                tf.tensor_scatter_nd_sub(d_bias, rows, tf.ones_like(upstream)),
            ]
            are_equal = tf.reduce_all(tf.equal(upstream, upstream[0]) | tf.is_nan(upstream))
            with tf.control_dependencies([tf.Assert(are_equal, [_UNEQUAL_WEIGHTS])]):
                weight = tf.identity(upstream[0])
            return [weight * each for each in gradients]

        label_logits = _label_logits(OutputLayer(weights, bias), states, labels)
        return logs.concat()[:, 0] - label_logits, gradient

    return run(states, *map(tf.identity, layer))


def _normalizer(
    parts: list[OutputLayer], states: Tensor, matmul: Matmul
) -> tuple[Tensor, Tensor, list[OutputLayer]]:
    """The log of the sum of exp(logits), as [tokens, 1], and its gradients by both arguments."""
    scores = [logits(part, states, matmul) for part in parts]  # [tokens, words of the part] each
    peak = tf.reduce_max([tf.reduce_max(each, axis=1) for each in scores], axis=0)[:, None]
    powers = [tf.exp(each - peak) for each in scores]
    total = tf.add_n([tf.reduce_sum(each, axis=1, keepdims=True) for each in powers])
    d_states = tf.add_n([matmul(each, part.weights) for each, part in zip(powers, parts)]) / total
    scaled = states / total
    shares = tf.transpose(1 / total)
    d_parts = [
        OutputLayer(matmul(each, scaled, transpose_a=True), matmul(shares, each)[0])
        for each in powers
    ]
    return peak + tf.log(total), d_states, d_parts


def evaluation_softmax(layer: OutputLayer, states: Tensor, labels: Tensor) -> Tensor:
    """With no gradient, a block of the vocabulary at a time, so its logits stay in the cache."""
    weights, bias = map(tf.identity, layer)
    columns = tf.transpose(states)

    def block(index: Tensor, peak: Tensor, total: Tensor) -> tuple[Tensor, ...]:
        words = slice(index * _VOCABULARY_BLOCK, (index + 1) * _VOCABULARY_BLOCK)
        scores = tf.matmul(weights[words], columns) + bias[words, None]  # [words, tokens]
        higher = tf.maximum(peak, tf.reduce_max(scores, axis=0))
        total = total * tf.exp(peak - higher) + tf.reduce_sum(tf.exp(scores - higher), axis=0)
        return index + 1, higher, total

    # Gathering from the variables themselves would make TensorFlow copy them at each read.
    label_logits = _label_logits(OutputLayer(weights, bias), states, labels)
    blocks = (tf.size(bias) - 1) // _VOCABULARY_BLOCK + 1
    _, peak, total = serial_loop(blocks, block, (0, label_logits, tf.zeros_like(label_logits)))
    return peak + tf.log(total) - label_logits


def rows_of(layer: OutputLayer, words: Tensor) -> OutputLayer:
    return OutputLayer(tf.gather(layer.weights, words), tf.gather(layer.bias, words))


def _label_logits(layer: OutputLayer, states: Tensor, labels: Tensor) -> Tensor:
    weights, bias = rows_of(layer, labels)
    return tf.reduce_sum(states * weights, axis=1) + bias
