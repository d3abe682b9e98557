"""Distillation: a linear map of the thought vector should point as the teacher's vector does."""

from __future__ import annotations

from typing import Any

import numpy as np

from skipthought.estimator.input_fn import source_features, sources_of
from skipthought.estimator.losses import MaskedLoss
from skipthought.estimator.objectives import Batch
from skipthought.network.tensorflow.compat import tf
from skipthought.plugins import Objective, glorot, register_objective

_TARGETS_A_SENTENCE = 4
_SCALE = 30  # brings 1 - cosine to about the size of the other losses


@register_objective("teacher")
class Distillation(Objective):
    """The distance from the teacher's vectors."""

    def loss(self, batch: Batch) -> MaskedLoss:
        """[targets, 1]. The step and the batch's rows draw them, so a resume repeats them."""
        plan = batch.plan
        seed = plan.config.seed
        assert plan.teacher_targets
        ids = plan.teacher_target_ids
        vectors = plan.teacher_targets.vectors
        train, dev = plan.teacher_targets.split()
        choices = train if batch.is_training else dev
        draw_seed = seed if batch.is_training else 0

        def draw(step: int, rows: np.ndarray) -> tuple[np.ndarray, ...]:
            random = np.random.default_rng([draw_seed, int(step), int(rows[0])])
            chosen = random.choice(choices, _TARGETS_A_SENTENCE * len(rows))
            sentences = [ids[number] for number in chosen]
            lengths = np.array(list(map(len, sentences)), np.int32)
            return np.concatenate(sentences), lengths, vectors[chosen].astype(np.float32)

        inputs = [batch.features["step"], batch.features["row"]]
        words, lengths, targets = tf.py_func(
            draw, inputs, [tf.int32, tf.int32, tf.float32], stateful=False
        )
        sentences = source_features(tf.reshape(words, [-1]), tf.reshape(lengths, [-1]))
        thought = batch.network.encode(batch.ops, sources_of(sentences)).thought
        # Only training needs this map. A bundle gets its own, by least squares.
        shape = plan.architecture.thought_size, vectors.shape[1]
        head = batch.source.take("teacher_head", shape, glorot)
        guesses = tf.nn.l2_normalize(tf.matmul(thought, head), axis=1)
        losses = _SCALE * (1 - tf.reduce_sum(guesses * tf.reshape(targets, [-1, shape[1]]), axis=1))
        return MaskedLoss(losses[:, None], tf.ones_like(losses, tf.bool)[:, None])

    def metrics(self, loss: MaskedLoss, batch: Batch) -> dict[str, Any]:
        mean, update = loss.metric()
        return {"cosine": (1 - mean / _SCALE, update)}
