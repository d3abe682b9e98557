"""What an objective builds its loss from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

import numpy as np

from skipthought.backends.tensorflow.compat import tf
from skipthought.backends.tensorflow.ops import GraphOps
from skipthought.estimator.input_fn import Features
from skipthought.estimator.plan import Plan
from skipthought.modeling.network import Encoded, Network
from skipthought.modeling.weights import Tensor

_SEEDS_A_STEP = 256


@dataclass
class Batch:
    """A batch of pairs, with its sources encoded by the network."""

    features: Features
    plan: Plan
    is_training: bool
    ops: GraphOps
    network: Network
    encoded: Encoded
    seeds_taken: int = 0

    def seed(self) -> Tensor:
        """A new stateless seed. It follows from the step, so a resumed run is the same run."""
        number = self.plan.config.seed * _SEEDS_A_STEP + self.seeds_taken
        self.seeds_taken += 1
        return tf.stack([tf.constant(number, tf.int64), self.features["step"]])

    def seed_series(self) -> Callable[[Tensor], Tensor]:
        """A new stateless seed for each whole number, for use inside a loop."""
        first, step = tf.unstack(self.seed())
        return lambda number: tf.stack([first + tf.cast(number, tf.int64) * 2**40, step])

    def decay_steps(self) -> Tensor:
        """The plan's, as they are at each step."""
        steps = tf.py_func(lambda: np.int64(self.plan.decay_steps), [], tf.int64)
        return tf.cast(tf.reshape(steps, []), tf.float32)

    def dropout(self, values: Tensor) -> Tensor:
        rate = self.plan.config.train.dropout
        if not self.is_training or not rate:
            return values
        is_kept = tf.random.stateless_uniform(tf.shape(values), self.seed()) >= rate
        return values * tf.where_v2(is_kept, 1 / (1 - rate), 0.0)
