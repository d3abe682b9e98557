"""The loss on labels: a linear layer on a text's thought vector should pick the text's label."""

from __future__ import annotations

from typing import Any

from skipthought.estimator.input_fn import source_features, sources_of
from skipthought.estimator.losses import MaskedLoss
from skipthought.estimator.objectives.batch import Batch
from skipthought.network.tensorflow.compat import Tensor, tf
from skipthought.network.tensorflow.ops import Sentences, Tokens
from skipthought.text.vocab import END, UNKNOWN

_WORD_DROPOUT = 0.05  # which also teaches the network what to make of an unknown word


def loss(batch: Batch) -> MaskedLoss:
    """[rows, 1]. A row with no label has targets of zero."""
    assert batch.plan.labelled
    targets = batch.features["label_targets"]
    losses = batch.plan.labelled.head.losses(batch.ops, _logits(batch), targets)
    is_labelled = tf.reduce_any(targets > 0, axis=1, keepdims=True)
    return MaskedLoss(tf.reduce_sum(losses, axis=1, keepdims=True), is_labelled)


def metrics(loss: MaskedLoss, batch: Batch) -> dict[str, Any]:
    assert batch.plan.labelled
    head = batch.plan.labelled.head
    decisions = head.decisions(batch.ops, head.probabilities(batch.ops, _logits(batch)))
    is_right = tf.reduce_all(tf.equal(decisions, tf.round(batch.features["label_targets"])), axis=1)
    return {"dev_accuracy": tf.metrics.mean(tf.cast(is_right, tf.float32), loss.mask[:, 0])}


def _logits(batch: Batch) -> Tensor:
    features = batch.features
    network = batch.network
    assert network.label_layer
    ids, lengths, _ = sources_of(source_features(features["label_ids"], features["label_lengths"]))
    ids = tf.boolean_mask(ids, tf.sequence_mask(lengths))  # [tokens]
    if batch.is_training:
        is_dropped = tf.random.stateless_uniform(tf.shape(ids), batch.random.seed()) < _WORD_DROPOUT
        ids = tf.where_v2(is_dropped & tf.not_equal(ids, END), UNKNOWN, ids)
    words = batch.random.dropout(tf.gather(network.embedding.own, ids))
    by_sentence = network.encoder.read(batch.ops, Tokens(words, lengths)).thought
    by_row = batch.ops.average(by_sentence, Sentences(None, lengths, features["label_owners"]))
    return (
        tf.matmul(batch.random.dropout(by_row), network.label_layer.weights)
        + network.label_layer.bias
    )
