"""The labelled rows that go with each batch of pairs."""

from __future__ import annotations

import itertools
from functools import lru_cache
from typing import Any, Callable, Iterator, List, Tuple

import numpy as np

from skipthought.apps.classify.heads import Head
from skipthought.corpus.batches import training_batch
from skipthought.estimator.plan import WINDOW_TOKENS, Plan
from skipthought.network.tensorflow.compat import tf, without_autograph

_SMOOTHING = 0.1
Text = List[List[int]]  # the ids of each sentence
Batches = Callable[[], Iterator[List[Tuple[Text, Any]]]]


def with_labels(pairs: tf.data.Dataset, batches: Batches, head: Head) -> tf.data.Dataset:
    """Adds each row's targets, and the rows' sentences: their ids, their lengths and their rows."""

    def arrays() -> Iterator[dict[str, Any]]:
        for rows in batches():
            sentences = [sentence for text, _ in rows for sentence in text]
            is_labelled = [label is not None for _, label in rows]
            targets = np.zeros((len(rows), head.count), np.float32)
            targets[is_labelled] = head.targets([x for _, x in rows if x is not None], _SMOOTHING)
            yield {
                "label_ids": list(itertools.chain.from_iterable(sentences)),
                "label_lengths": list(map(len, sentences)),
                "label_owners": [row for row, (text, _) in enumerate(rows) for _ in text],
                "label_targets": targets,
            }

    types = dict.fromkeys(["label_ids", "label_lengths", "label_owners"], tf.int32)
    shapes = {**dict.fromkeys(types, [None]), "label_targets": [None, head.count]}
    labelled = tf.data.Dataset.from_generator(
        arrays, {**types, "label_targets": tf.float32}, shapes
    )
    merge = without_autograph(lambda first, second: {**first, **second})
    return tf.data.Dataset.zip((pairs, labelled)).map(merge).prefetch(2)


def training_rows(plan: Plan, first_step: int, replicas: int, local_replicas: range) -> Batches:
    assert plan.labelled
    texts, labels, _ = plan.labelled.train
    size = min(plan.batch_size, max(len(texts), replicas))
    seed = plan.config.seed
    read = _reader(plan)

    def batches() -> Iterator[list[tuple[Text, Any]]]:
        for step in itertools.count(first_step):
            random = np.random.default_rng([seed, step])
            numbers = training_batch(len(texts), size, seed, step)
            rows = [(_window(read(texts[at]), random), labels[at]) for at in numbers]
            yield from (rows[replica::replicas] for replica in local_replicas)

    return batches


def dev_rows(plan: Plan, count: int) -> Batches:
    """In `count` batches. Each also has a blank row, so that none is empty."""
    assert plan.labelled
    read = _reader(plan)
    random = np.random.default_rng(0)  # whole long texts would take gigabytes, once padded
    rows = [(_window(read(text), random), label) for text, label, _ in zip(*plan.labelled.dev)]
    blank: tuple[Text, Any] = ([[]], None)
    return lambda: ([*rows[batch::count], blank] for batch in range(count))


def _reader(plan: Plan) -> Callable[[str], Text]:
    lexicon = plan.lexicon

    @lru_cache(maxsize=100_000)
    def read(text: str) -> Text:
        return list(map(lexicon.vocabulary.ids, lexicon.sentences_in([text])[0])) or [[]]

    return read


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
