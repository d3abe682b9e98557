"""The loss on labels: a linear layer on a text's thought vector should pick the text's label."""

from __future__ import annotations

from typing import Any

from skipthought.backends.tensorflow.compat import Tensor, tf
from skipthought.backends.tensorflow.ops import Sentences, Tokens
from skipthought.estimator.input_fn import source_features, sources_of
from skipthought.estimator.label_input import NO_LABEL
from skipthought.estimator.losses import MaskedLoss
from skipthought.estimator.objectives.batch import Batch
from skipthought.text.vocab import END, UNKNOWN

_WORD_DROPOUT = 0.05  # which also teaches the network what to make of an unknown word
_SMOOTHING = 0.1


def loss(batch: Batch) -> MaskedLoss:
    """[rows, 1]"""
    labels, logits = batch.features["label"], _logits(batch)
    count = int(logits.shape[1])
    targets = (1 - _SMOOTHING) * tf.one_hot(labels, count) + _SMOOTHING / count
    losses = -tf.reduce_sum(targets * tf.nn.log_softmax(logits), axis=1)
    return MaskedLoss(losses[:, None], tf.not_equal(labels, NO_LABEL)[:, None])


def metrics(loss: MaskedLoss, batch: Batch) -> dict[str, Any]:
    guesses = tf.argmax(_logits(batch), axis=1, output_type=tf.int32)
    return {"dev_accuracy": tf.metrics.accuracy(batch.features["label"], guesses, loss.mask[:, 0])}


def _logits(batch: Batch) -> Tensor:
    features, network = batch.features, batch.network
    assert network.head
    ids, lengths, _ = sources_of(source_features(features["label_ids"], features["label_lengths"]))
    ids = tf.boolean_mask(ids, tf.sequence_mask(lengths))  # [tokens]
    if batch.is_training:
        is_dropped = tf.random.stateless_uniform(tf.shape(ids), batch.seed()) < _WORD_DROPOUT
        ids = tf.where_v2(is_dropped & tf.not_equal(ids, END), UNKNOWN, ids)
    words = batch.dropout(tf.gather(network.embedding.own, ids))
    by_sentence = network.encoder.read(batch.ops, Tokens(words, lengths)).thought
    by_row = batch.ops.average(by_sentence, Sentences(None, lengths, features["label_owners"]))
    return tf.matmul(batch.dropout(by_row), network.head.weights) + network.head.bias
