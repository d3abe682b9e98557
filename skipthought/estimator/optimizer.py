"""One training step: the learning rate, clipping, and lazy Adam."""

from __future__ import annotations

import itertools
import math
from typing import Any

from skipthought.estimator.collected import log_value
from skipthought.network.tensorflow.compat import Tensor, tf

_MAX_WARMUP_STEPS = 50
_FINAL_SHARE = 0.05


def rate_share(step: Tensor, decay_steps: Tensor, method: int) -> Tensor:
    """Of the peak. After a warm-up it holds, and falls in the second half to a floor that stays."""
    step = tf.cast(step, tf.float32)
    progress = tf.minimum(step / decay_steps, 1.0)
    warmup_steps = decay_steps // 30
    decay = tf.clip_by_value(2 * (1 - progress), _FINAL_SHARE, 1.0)
    if method == 1:
        warmup_steps = decay_steps // 10
        decay = _FINAL_SHARE + (1 - _FINAL_SHARE) * (1 + tf.cos(math.pi * progress)) / 2
    return decay * tf.minimum((step + 1) / tf.clip_by_value(warmup_steps, 1, _MAX_WARMUP_STEPS), 1)


def train_op(loss: Tensor, rate: Tensor, clip_norm: float, shares: dict[str, float]) -> Any:
    """`loss` is this replica's share. The weights in `shares` learn at that share of the rate."""
    replicas = tf.distribute.get_strategy().num_replicas_in_sync
    variables = tf.trainable_variables()
    gradients = tf.gradients(loss, variables)
    clipped, norm = tf.clip_by_global_norm(
        list(map(_sum_repeated_rows, gradients)), clip_norm / replicas
    )
    log_value("learning_rate", rate)
    log_value("gradient_norm", norm * replicas)
    are_sparse = [isinstance(gradient, tf.IndexedSlices) for gradient in clipped]
    tables = set(map(_name_of, itertools.compress(variables, are_sparse)))
    if replicas > 1:  # workers can exchange only tensors that keep one shape from step to step
        clipped = [
            tf.ensure_shape(tf.convert_to_tensor(gradient), variable.shape)
            for gradient, variable in zip(clipped, variables)
        ]
    optimizer = LazyAdam(rate, shares, tables)
    return optimizer.apply_gradients(zip(clipped, variables), tf.train.get_global_step())


def _name_of(variable: Any) -> str:
    return variable.name.partition(":")[0].partition("/replica_")[0]  # a replica's has that suffix


def _sum_repeated_rows(gradient: Any) -> Any:
    """The norm of a sparse gradient is right only once each row appears once."""
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    rows, places = tf.unique(gradient.indices)
    values = tf.unsorted_segment_sum(gradient.values, places, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)


class LazyAdam(tf.train.AdamOptimizer):
    """Adam that touches only those rows of the `tables` that have a gradient."""

    def __init__(self, rate: Tensor, shares: dict[str, float], tables: set[str]) -> None:
        super().__init__(rate)
        self._shares = shares
        self._tables = tables

    def _rate_of(self, variable: Any) -> Tensor:
        return self._lr_t * self._shares.get(_name_of(variable), 1.0)

    def _resource_apply_dense(self, gradient: Tensor, variable: Any) -> Any:
        if _name_of(variable) in self._tables:  # the replicas' sum
            by_row = tf.reshape(gradient, [tf.shape(gradient)[0], -1])
            rows = tf.where(tf.reduce_any(tf.not_equal(by_row, 0), axis=1))[:, 0]
            sparse = tf.gather(gradient, rows)
            return self._resource_apply_sparse_duplicate_indices(sparse, variable, rows)
        beta1_power, beta2_power = self._get_beta_accumulators()
        return tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self.get_slot(variable, "m").handle,
            v=self.get_slot(variable, "v").handle,
            beta1_power=beta1_power,
            beta2_power=beta2_power,
            lr=self._rate_of(variable),
            beta1=self._beta1_t,
            beta2=self._beta2_t,
            epsilon=self._epsilon_t,
            grad=gradient,
        )

    def _resource_apply_sparse_duplicate_indices(
        self, gradient: Tensor, variable: Any, rows: Tensor
    ) -> Any:
        """The rows are distinct already."""
        beta1_power, beta2_power = self._get_beta_accumulators()
        rate = self._rate_of(variable) * tf.sqrt(1 - beta2_power) / (1 - beta1_power)
        mean_slot = self.get_slot(variable, "m")
        square_slot = self.get_slot(variable, "v")
        mean = self._beta1 * tf.gather(mean_slot, rows) + (1 - self._beta1) * gradient
        square = self._beta2 * tf.gather(square_slot, rows)
        square += (1 - self._beta2) * tf.square(gradient)
        change = rate * mean / (tf.sqrt(square) + self._epsilon)
        return tf.group(
            tf.raw_ops.ResourceScatterUpdate(resource=mean_slot.handle, indices=rows, updates=mean),
            tf.raw_ops.ResourceScatterUpdate(
                resource=square_slot.handle, indices=rows, updates=square
            ),
            tf.raw_ops.ResourceScatterSub(resource=variable.handle, indices=rows, updates=change),
        )
