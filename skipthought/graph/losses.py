"""The masked sequence loss, and the two softmaxes that fill it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skipthought.architecture import IMPOSSIBLE, word_shares
from skipthought.graph.compat import Tensor, tf
from skipthought.graph.network import Network
from skipthought.text.vocab import END, PAD, START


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

    def _mean(self, axis: int | None) -> Tensor:
        total = tf.reduce_sum(tf.where_v2(self.mask, self.losses, 0.0), axis)
        return total / tf.maximum(self.tokens(axis), 1.0)


def full_softmax(network: Network, states: Tensor, labels: Tensor) -> Tensor:
    """[tokens]: the negative log-probability of each label."""
    return tf.nn.sparse_softmax_cross_entropy_with_logits(
        labels=labels, logits=network.logits(states)
    )


def sampled_softmax(
    network: Network, states: Tensor, labels: Tensor, chances: np.ndarray, seed: Tensor
) -> Tensor:
    """The same, against only a sample of the other words. Each is drawn with its own chance.

    Taking the log of that chance off every logit makes the full softmax the optimum.
    """
    chances = tf.constant(chances, tf.float32)
    draws = tf.random.stateless_uniform(tf.shape(chances), seed)
    words = tf.cast(tf.where(draws < chances)[:, 0], tf.int32)
    right = network.label_logits(states, labels) - tf.log(tf.gather(chances, labels))
    wrong = network.logits(states, words) - tf.log(tf.gather(chances, words))  # [tokens, words]
    wrong += IMPOSSIBLE * tf.cast(tf.equal(labels[:, None], words), tf.float32)
    logits = tf.concat([right[:, None], wrong], axis=1)
    return tf.nn.sparse_softmax_cross_entropy_with_logits(
        labels=tf.zeros_like(labels), logits=logits
    )


def sampling_chances(counts: np.ndarray, sample_size: int) -> np.ndarray:
    """Each word's chance to be in the sample. They sum to its size; the commonest have 1."""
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
