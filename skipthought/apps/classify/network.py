"""The network's loss on labels."""

from __future__ import annotations

import itertools
from functools import lru_cache
from typing import Any, Callable, List

import numpy as np

from skipthought.apps.classify.plan import WINDOW_TOKENS, LabelPlan
from skipthought.corpus.batches import training_batch
from skipthought.estimator.input_fn import source_features, sources_of
from skipthought.estimator.losses import MaskedLoss
from skipthought.estimator.objectives import Batch
from skipthought.network.tensorflow.compat import Tensor, tf
from skipthought.network.tensorflow.ops import GraphTokens, Sentences
from skipthought.plugins import Objective
from skipthought.text.vocab import END, UNKNOWN

Text = List[List[int]]  # the ids of each sentence

_SMOOTHING = 0.1
_WORD_DROPOUT = 0.05  # which also teaches the network what to make of an unknown word


class Labels(Objective):
    """The cross-entropy of the labels."""

    def loss(self, batch: Batch) -> MaskedLoss:
        """[rows, 1]. A row with no label has targets of zero."""
        assert isinstance(batch.plan, LabelPlan)
        self._head = batch.plan.labelled.head
        *sentences, targets = tf.py_func(
            _rows_of_step(batch.plan, batch.is_training),
            [batch.features[name] for name in ("step", "part", "parts")],
            [tf.int32, tf.int32, tf.int32, tf.float32],
            stateful=False,
        )
        self._targets = tf.reshape(targets, [-1, self._head.count])
        self._logits = _logits(batch, *(tf.reshape(each, [-1]) for each in sentences))
        losses = self._head.losses(batch.ops, self._logits, self._targets)
        is_labelled = tf.reduce_any(self._targets > 0, axis=1, keepdims=True)
        return MaskedLoss(tf.reduce_sum(losses, axis=1, keepdims=True), is_labelled)

    def metrics(self, loss: MaskedLoss, batch: Batch) -> dict[str, Any]:
        probabilities = self._head.probabilities(batch.ops, self._logits)
        decisions = self._head.decisions(batch.ops, probabilities)
        is_right = tf.reduce_all(tf.equal(decisions, tf.round(self._targets)), axis=1)
        return {"dev_accuracy": tf.metrics.mean(tf.cast(is_right, tf.float32), loss.mask[:, 0])}

    def note(self, row: dict[str, Any], is_dev: bool) -> str:
        return f"accuracy {row['dev_accuracy']:.1%}" if is_dev else ""


def _logits(batch: Batch, ids: Tensor, lengths: Tensor, owners: Tensor) -> Tensor:
    network = batch.network
    assert network.label_layer
    ids, lengths, _ = sources_of(source_features(ids, lengths))
    ids = tf.boolean_mask(ids, tf.sequence_mask(lengths))  # [tokens]
    if batch.is_training:
        is_dropped = tf.random.stateless_uniform(tf.shape(ids), batch.random.seed()) < _WORD_DROPOUT
        ids = tf.where_v2(is_dropped & tf.not_equal(ids, END), UNKNOWN, ids)
    words = batch.random.dropout(tf.gather(network.embedding.own, ids))
    by_sentence = network.encoder.read(batch.ops, GraphTokens(words, lengths)).thought
    by_row = batch.ops.average(by_sentence, Sentences(None, lengths, owners))
    weights, bias = network.label_layer
    return tf.matmul(batch.random.dropout(by_row), weights) + bias


def _rows_of_step(plan: LabelPlan, is_training: bool) -> Callable[..., list[np.ndarray]]:
    """The function gives their sentences' ids, lengths and rows, and each row's targets."""
    lexicon = plan.lexicon
    head = plan.labelled.head
    seed = plan.config.seed
    texts, labels, _ = plan.labelled.train if is_training else plan.labelled.dev

    @lru_cache(maxsize=100_000)
    def read(text: str) -> Text:
        return list(map(lexicon.vocabulary.ids, lexicon.sentences_in([text])[0])) or [[]]

    def windows(numbers: Any, random: np.random.Generator) -> list[tuple[Text, Any]]:
        return [(_window(read(texts[at]), random), labels[at]) for at in numbers]

    dev_rows = [] if is_training else windows(range(len(texts)), np.random.default_rng(0))

    def arrays(step: int, part: int, parts: int) -> list[np.ndarray]:
        # With a blank one, so that no part is empty.
        rows: list[tuple[Text, Any]] = [*dev_rows[part::parts], ([[]], None)]
        if is_training:
            size = min(plan.batch_size, max(len(texts), int(parts)))
            numbers = training_batch(len(texts), size, seed, int(step))
            rows = windows(numbers, np.random.default_rng([seed, int(step)]))[part::parts]
        sentences = [sentence for text, _ in rows for sentence in text]
        is_labelled = [label is not None for _, label in rows]
        targets = np.zeros((len(rows), head.count), np.float32)
        targets[is_labelled] = head.targets([x for _, x in rows if x is not None], _SMOOTHING)
        ids = list(itertools.chain.from_iterable(sentences))
        owners = [row for row, (text, _) in enumerate(rows) for _ in text]
        lengths = list(map(len, sentences))
        return [*(np.array(each, np.int32) for each in (ids, lengths, owners)), targets]

    return arrays


def _window(text: Text, random: np.random.Generator) -> Text:
    """A stretch of the text. Its first and last tokens are as likely to be in it as any."""
    total = sum(map(len, text))
    if total <= WINDOW_TOKENS:
        return text
    start = int(random.integers(1 - WINDOW_TOKENS, total))
    start = min(max(start, 0), total - WINDOW_TOKENS)
    kept = []
    for sentence in text:
        kept.append(sentence[max(start, 0) : max(start + WINDOW_TOKENS, 0)])
        start -= len(sentence)
    return list(filter(None, kept))
