"""The Estimator's train and eval modes. Both build the weighted sum of the objectives' losses."""

from __future__ import annotations

import itertools
from typing import Any, Callable

import numpy as np

from skipthought.backends.tensorflow import cells, kernel
from skipthought.backends.tensorflow.compat import Tensor, estimator, tf, without_autograph
from skipthought.backends.tensorflow.estimators import filling
from skipthought.backends.tensorflow.ops import GraphOps, variables
from skipthought.backends.tensorflow.pairs import Features, sources_of
from skipthought.modeling.network import EMBEDDING, Network
from skipthought.modeling.weights import Tensors
from skipthought.training.estimator.optimizer import train_op
from skipthought.training.plan import Plan

_SEEDS_A_STEP = 256


class GraphBatch:
    """What an objective builds its loss from: a batch of pairs, encoded by the network."""

    def __init__(self, features: Features, plan: Plan, is_training: bool) -> None:
        config = plan.config
        self.features, self.plan, self.is_training = features, plan, is_training
        self.counts: np.ndarray = plan.corpus.decoded.counts  # of the decoders' words
        is_fast = is_training and config.train.kernel == "fast"
        self.ops = GraphOps(kernel.unroll if is_fast else cells.unroll)
        self.source = variables(frozen=[] if config.embedding.trainable else [EMBEDDING])
        self.network = Network(plan.architecture, self.source)
        self.encoded = self.network.encode(self.ops, sources_of(features))
        self._seeds = itertools.count(config.seed * _SEEDS_A_STEP)

    def seed(self) -> Tensor:
        """A new stateless seed. It follows from the step, so a resumed run is the same run."""
        return tf.stack([tf.constant(next(self._seeds), tf.int64), self.features["step"]])

    def seed_series(self) -> Callable[[Tensor], Tensor]:
        """A new stateless seed for each whole number, for use inside a loop."""
        first, step = tf.unstack(self.seed())
        return lambda number: tf.stack([first + tf.cast(number, tf.int64) * 2**40, step])


@without_autograph
def train_spec(features: Features, plan: Plan, first_weights: Callable[[], Tensors]) -> Any:
    batch = GraphBatch(features, plan, is_training=True)
    loss = sum(weight * each.loss(batch).scalar() for weight, each in plan.objectives.values())
    return estimator.EstimatorSpec(
        estimator.ModeKeys.TRAIN,
        loss=loss,
        train_op=train_op(loss, features["step"], plan.config.train),
        scaffold=filling(batch.source, first_weights),
    )


def eval_spec(features: Features, plan: Plan) -> Any:
    """Each objective's mean loss is the metric of its name."""
    batch, total, metrics = GraphBatch(features, plan, is_training=False), 0.0, {}
    for name, (weight, objective) in plan.objectives.items():
        loss = objective.loss(batch)
        total += weight * loss.scalar()
        metrics[name] = tf.metrics.mean(loss.scalar(), loss.tokens())
        metrics.update(objective.dev_metrics(loss, batch))
    return estimator.EstimatorSpec(estimator.ModeKeys.EVAL, loss=total, eval_metric_ops=metrics)
