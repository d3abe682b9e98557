"""A step's random numbers. They follow from the step, so a resumed run is the same run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

from skipthought.network.tensorflow.compat import Tensor, tf

_SEEDS_A_STEP = 256


@dataclass
class Randomness:
    run_seed: int
    step: Tensor
    dropout_rate: float  # 0 in evaluation
    seeds_taken: int = 0

    def seed(self) -> Tensor:
        """A new stateless seed."""
        number = self.run_seed * _SEEDS_A_STEP + self.seeds_taken
        self.seeds_taken += 1
        return tf.stack([tf.constant(number, tf.int64), self.step])

    def seed_series(self) -> Callable[[Tensor], Tensor]:
        """A new stateless seed for each whole number, for use inside a loop."""
        first, step = tf.unstack(self.seed())
        return lambda number: tf.stack([first + tf.cast(number, tf.int64) * 2**40, step])

    def dropout(self, values: Tensor) -> Tensor:
        if not self.dropout_rate:
            return values
        is_kept = tf.random.stateless_uniform(tf.shape(values), self.seed()) >= self.dropout_rate
        return values * tf.where_v2(is_kept, 1 / (1 - self.dropout_rate), 0.0)
