"""Distillation: a linear map of the thought vector should point as the teacher's vector does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from skipthought.config.schema import Config
from skipthought.modeling.weights import glorot

if TYPE_CHECKING:
    from skipthought.backends.tensorflow.losses import MaskedLoss
    from skipthought.training.estimator.modes import GraphBatch

_LESSONS_A_SENTENCE = 4
_SCALE = 30  # brings 1 - cosine to about the size of the other losses


class TeacherObjective:
    stretch = least_rows = 1

    def __init__(self, config: Config) -> None:
        self._seed = config.seed
        self.network_parts: dict[str, Any] = {"projection": config.taught_size}

    def loss(self, batch: GraphBatch) -> MaskedLoss:
        """[lessons, 1]. The step and the batch's rows draw them, so a resume repeats them."""
        from skipthought.backends.tensorflow.compat import tf
        from skipthought.backends.tensorflow.losses import MaskedLoss
        from skipthought.backends.tensorflow.pairs import source_features, sources_of

        ids, vectors = batch.plan.lesson_ids, batch.plan.lessons.vectors
        choices = batch.plan.lessons.split()[0 if batch.is_training else 1]

        def draw(step: int, rows: np.ndarray) -> tuple[np.ndarray, ...]:
            random = np.random.default_rng(
                [self._seed * batch.is_training, int(step), int(rows[0])]
            )
            chosen = random.choice(choices, _LESSONS_A_SENTENCE * len(rows))
            sentences = [ids[number] for number in chosen]
            lengths = np.array(list(map(len, sentences)), np.int32)
            return np.concatenate(sentences), lengths, vectors[chosen].astype(np.float32)

        inputs = [batch.features["step"], batch.features["row"]]
        words, lengths, targets = tf.py_func(draw, inputs, [tf.int32, tf.int32, tf.float32], False)
        sentences = source_features(tf.reshape(words, [-1]), tf.reshape(lengths, [-1]))
        thought = batch.network.encode(batch.ops, sources_of(sentences)).thought
        # Only training needs this map. A bundle gets its own, by least squares.
        shape = batch.plan.architecture.thought_size, vectors.shape[1]
        first = tf.constant_initializer(glorot(shape, np.random.RandomState(self._seed)))
        head = tf.get_variable("teacher_head", shape, initializer=first, use_resource=True)
        guesses = tf.nn.l2_normalize(tf.matmul(thought, head), axis=1)
        losses = _SCALE * (1 - tf.reduce_sum(guesses * tf.reshape(targets, [-1, shape[1]]), axis=1))
        return MaskedLoss(losses[:, None], tf.ones_like(losses, tf.bool)[:, None])

    def dev_metrics(self, loss: MaskedLoss, batch: GraphBatch) -> dict[str, Any]:
        return {}

    def dev_row(self, loss: float, metrics: dict[str, Any]) -> dict[str, Any]:
        return {"dev_teacher_cosine": 1 - loss / _SCALE}
