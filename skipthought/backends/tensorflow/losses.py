"""The masked sequence loss."""

from __future__ import annotations

from typing import NamedTuple

from skipthought.backends.tensorflow.compat import Tensor, tf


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
