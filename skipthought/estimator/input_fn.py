"""The tf.data pipeline: rows of ids in, padded and masked (sentence, neighbour) pairs out."""

from __future__ import annotations

import itertools
from typing import Any, Callable, Dict, Iterator, Sequence

import numpy as np

from skipthought.base.reading import in_blocks, in_chunks
from skipthought.corpus.batches import read_windows
from skipthought.corpus.store import Corpus, Split
from skipthought.estimator.plan import Plan
from skipthought.network.tensorflow.compat import Tensor, tf, without_autograph, without_autotuning
from skipthought.network.tensorflow.ops import Sentences
from skipthought.text.vocab import END, PAD, START

Features = Dict[str, Tensor]

_DEV_BATCH_SIZE = 64  # the dev contrastive loss depends on it


def train_input_fn(plan: Plan, first_step: int, context: Any = None) -> tf.data.Dataset:
    """Each step's batch is cut into one part for each replica. `context` says which are ours."""
    local_replicas = range(1)
    replicas = 1
    if context is not None:
        replicas = context.num_replicas_in_sync
        each = replicas // context.num_input_pipelines
        first = context.input_pipeline_id * each
        local_replicas = range(first, first + each)

    def batches() -> Iterator[tuple[int, np.ndarray]]:
        for step in itertools.count(first_step):
            parts = np.array_split(plan.batch_numbers(step), replicas)
            yield from ((step, parts[replica]) for replica in local_replicas)

    pairs = pair_batches(plan.corpus, plan.corpus.train, batches, plan.config.data.max_length)
    return _numbered(pairs, local_replicas, replicas)


def eval_input_fn(plan: Plan) -> tf.data.Dataset:
    corpus = plan.corpus
    max_length = plan.config.data.max_length
    batches = in_blocks(plan.dev_numbers(), _DEV_BATCH_SIZE)
    pairs = pair_batches(corpus, corpus.dev, lambda: enumerate(batches), max_length)
    return _numbered(pairs, range(len(batches)), len(batches))


def _numbered(batches: tf.data.Dataset, parts: range, count: int) -> tf.data.Dataset:
    """Says which part each batch is of a step, or of the dev set, for an objective's own input."""
    numbers = tf.data.Dataset.range(parts.start, parts.stop).repeat()
    merge = without_autograph(lambda batch, part: {**batch, "part": part, "parts": count})
    return without_autotuning(tf.data.Dataset.zip((batches, numbers)).map(merge))


def pair_batches(
    corpus: Corpus,
    split: Split,
    batches: Callable[[], Iterator[tuple[int, np.ndarray]]],
    max_length: int,
) -> tf.data.Dataset:
    """`batches` yields each step's number, and the numbers of its sentences in `split`.

    A batch has the `source`, which is `w1 … wn </s>`. For the previous and the next sentence it has
    the decoder's inputs `<s> w1 … wn`, its labels `w1 … wn </s>`, and their mask.
    """

    def windows() -> Iterator[tuple[object, ...]]:
        for step, numbers in batches():
            yield (step, *read_windows(corpus, split, numbers, max_length))

    @without_autograph
    def pair(step: Tensor, ids: Tensor, lengths: Tensor, rows: Tensor, spans: Tensor) -> Features:
        kept = tf.minimum(lengths, max_length)  # [batch, 3]: previous, centre, next
        words = _padded(ids, tf.reshape(kept, [-1]))
        words = tf.reshape(words, [tf.shape(kept)[0], 3, -1])  # [batch, 3, time]
        in_document = (rows >= spans[:, :1]) & (rows < spans[:, 1:])  # [batch, 3]
        features = {"step": step, "row": rows[:, 1], "document": spans[:, 0]}
        features.update(_source(words[:, 1], kept[:, 1]))
        for direction, column in [("previous", 0), ("next", 2)]:
            is_whole = tf.cast(lengths[:, column] <= max_length, tf.int32)  # a cut one gets no </s>
            scored = tf.where_v2(in_document[:, column], kept[:, column] + is_whole, 0)
            mask = tf.sequence_mask(scored, tf.maximum(tf.reduce_max(scored), 1))
            inputs = tf.pad(words[:, column], [[0, 0], [1, 0]], constant_values=START)
            labels = _with_end(words[:, column], kept[:, column])
            features[f"{direction}_mask"] = mask
            for name, tokens in [("inputs", inputs), ("labels", labels)]:
                tokens = tokens[:, : tf.shape(mask)[1]]
                features[f"{direction}_{name}"] = tf.where_v2(mask, tokens, PAD)
        return features

    types = (tf.int64, tf.int32, tf.int32, tf.int64, tf.int64)
    shapes: tuple[object, ...] = ([], [None], [None, 3], [None, 3], [None, 2])
    dataset = tf.data.Dataset.from_generator(windows, types, shapes)
    return without_autotuning(dataset.map(pair).prefetch(2))


def predict_input_fn(sentences: Sequence[Sequence[int]], batch_size: int) -> tf.data.Dataset:
    """Sentences alone, with no neighbours."""

    def batches() -> Iterator[tuple[list[int], list[int]]]:
        for batch in in_chunks(sentences, batch_size):
            yield list(itertools.chain.from_iterable(batch)), list(map(len, batch))

    dataset = tf.data.Dataset.from_generator(batches, (tf.int32, tf.int32), ([None], [None]))
    return without_autotuning(dataset.map(source_features))


@without_autograph
def source_features(ids: Tensor, lengths: Tensor) -> Features:
    """`ids` are those of all the sentences, joined."""
    return _source(_padded(ids, lengths), lengths)


def sources_of(features: Features) -> Sentences:
    return Sentences(features["source"], features["source_length"])


def _padded(ids: Tensor, lengths: Tensor) -> Tensor:
    """[sentences, longest + 1], so that each has room for </s>."""
    mask = tf.sequence_mask(lengths, tf.reduce_max(lengths) + 1)
    return tf.scatter_nd(tf.where(mask), ids, tf.shape(mask, out_type=tf.int64))  # PAD is 0


def _with_end(words: Tensor, lengths: Tensor) -> Tensor:
    return words + END * tf.one_hot(lengths, tf.shape(words)[1], dtype=tf.int32)


def _source(words: Tensor, lengths: Tensor) -> Features:
    """The encoder reads `w1 … wn </s>`, so even a blank line has a token."""
    ids = _with_end(words, lengths)[:, : tf.reduce_max(lengths) + 1]
    return {"source": ids, "source_length": lengths + 1}
