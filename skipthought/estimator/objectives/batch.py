"""What an objective builds its loss from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skipthought.estimator.input_fn import Features
from skipthought.estimator.plan import Plan
from skipthought.estimator.randomness import Randomness
from skipthought.network.network import Encoded, Network
from skipthought.network.tensorflow.compat import tf
from skipthought.network.tensorflow.ops import GraphOps
from skipthought.network.weights import Tensor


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

    def decay_steps(self) -> Tensor:
        """The plan's, as they are at each step."""
        steps = tf.py_func(lambda: np.int64(self.plan.decay_steps), [], tf.int64)
        return tf.cast(tf.reshape(steps, []), tf.float32)
