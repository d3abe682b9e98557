"""The parts of this framework that fit into a TensorFlow graph of your own.

They work in graph mode on every runtime, and `examples/own_estimator.py` builds a model from them.

`Estimator`, `EstimatorSpec` and `ModeKeys` are TensorFlow's own on 1.15 and 2.15. Later versions
have none, so there they are ours. `Estimator(model_fn, model_dir, params=…)` then has
`train(input_fn, hooks, steps, max_steps)`, `evaluate(input_fn)` and `predict(input_fn)`. A spec
takes `predictions`, `loss`, `train_op`, `eval_metric_ops` and `scaffold`.
"""

# ruff: noqa: E402
from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

import numpy as np

from skipthought.base.errors import check_choice, check_count
from skipthought.network.tensorflow import require_tensorflow

require_tensorflow("skipthought.seq2seq")

from skipthought.base.errors import UserError
from skipthought.base.reading import (
    PathLike,
    in_blocks,
)
from skipthought.corpus.batches import training_batch
from skipthought.corpus.store import Corpus
from skipthought.documents.given import checked_texts
from skipthought.estimator.decoders import Predictor, teacher_forced
from skipthought.estimator.input_fn import pair_batches, predict_input_fn
from skipthought.estimator.losses import MaskedLoss
from skipthought.model.storage.run import Run
from skipthought.network.cells import CELLS
from skipthought.network.decoder import Conditioning
from skipthought.network.tensorflow.compat import (
    Tensor,
    estimator,
    tf,
)
from skipthought.network.tensorflow.ops import MATH, CellLayer
from skipthought.network.weights import (
    Source,
    Spec,
)
from skipthought.text.vocab import END, MAX_TOKENS, PAD

__all__ = [
    "ConditionalCell",
    "Estimator",
    "EstimatorSpec",
    "ModeKeys",
    "beam_decode",
    "greedy_decode",
    "initial_embedding",
    "pair_dataset",
    "sequence_loss",
    "source_dataset",
    "teacher_forced",
    "vocabulary",
]

Estimator = estimator.Estimator
EstimatorSpec = estimator.EstimatorSpec
ModeKeys = estimator.ModeKeys

_AGGREGATES = {
    "scalar": MaskedLoss.scalar,
    "batch": MaskedLoss.by_batch,
    "time": MaskedLoss.by_time,
}


def sequence_loss(logits: Tensor, targets: Tensor, mask: Tensor, by: str = "scalar") -> Tensor:
    """Returns the mean cross-entropy of the real tokens.

    `logits` is [batch, time, vocabulary]. `targets` and `mask` are [batch, time], and the mask is
    true, or not zero, at real tokens. `by` is "scalar" for one mean, "batch" for the mean of each
    sentence, or "time" for the mean at each position. A mean over no tokens is 0.
    """
    check_choice("by", by, _AGGREGATES)
    mask = tf.cast(mask, tf.bool)
    targets = tf.where_v2(mask, targets, tf.zeros_like(targets))  # padding may hold anything
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=targets, logits=logits)
    return _AGGREGATES[by](MaskedLoss(losses, mask))


def greedy_decode(
    cell: Any,
    state: Any,
    embedding: Tensor,
    logits_of: Callable[[Tensor], Tensor],
    *,
    max_length: int = 30,
) -> tuple[Tensor, Tensor]:
    """Returns the likeliest word at each step, and its log-probability, each as [batch, time].

    The cell starts from `state` and reads rows of `embedding`. `logits_of` turns its outputs,
    [rows, size], into [rows, vocabulary]. After a sentence's `</s>`, both results are 0.
    """
    check_count("max_length", max_length)
    ids, log_probs = _until_end(*_predictor(cell, state, embedding, logits_of).greedy(max_length))
    return ids[:, 0], log_probs[:, 0]


def beam_decode(
    cell: Any,
    state: Any,
    embedding: Tensor,
    logits_of: Callable[[Tensor], Tensor],
    *,
    beam_size: int = 5,
    max_length: int = 30,
) -> tuple[Tensor, Tensor]:
    """As `greedy_decode`, by beam search. Its results are [batch, beam_size, time], best first."""
    check_count("max_length", max_length)
    check_count("beam_size", beam_size)
    return _until_end(*_predictor(cell, state, embedding, logits_of).beam(max_length, beam_size))


def pair_dataset(
    run_dir: PathLike,
    *,
    batch_size: int = 128,
    max_length: int = 30,
    seed: int = 1,
    dev: bool = False,
) -> Any:
    """Returns a `tf.data.Dataset` of a prepared run's sentences with their neighbours.

    Training batches are shuffled and never end. `dev` gives the dev sentences once. A batch has
    `source`, the ids of `w1 … wn </s>` as [batch, time] padded with 0, and `source_length`. For the
    next sentence, `next_inputs` is `<s> w1 … wn`, `next_labels` is `w1 … wn </s>`, and `next_mask`
    is false at padding, or throughout if there is none. `previous_…` is likewise.
    """
    corpus = _prepared_corpus(run_dir)
    split = corpus.dev if dev else corpus.train

    def batches() -> Iterator[tuple[int, np.ndarray]]:
        if dev:
            return enumerate(in_blocks(np.arange(len(split)), batch_size))
        return (
            (step, training_batch(len(split), batch_size, seed, step)) for step in itertools.count()
        )

    return pair_batches(corpus, split, batches, max_length)


def source_dataset(run_dir: PathLike, texts: Iterable[str], *, batch_size: int = 128) -> Any:
    """Returns `pair_dataset`'s `source` and `source_length` for these texts, each as a sentence."""
    check_count("batch_size", batch_size)
    corpus = _prepared_corpus(run_dir)
    tokenize = corpus.tokenizer.tokenize
    ids = [corpus.vocabulary.ids(tokenize(text)[:MAX_TOKENS]) for text in checked_texts(texts)]
    return predict_input_fn(ids, batch_size)


def initial_embedding(run_dir: PathLike, *, target: bool = False) -> np.ndarray:
    """Returns the word vectors that embedding.init made, with a row for each of `vocabulary`."""
    is_other_side = _prepared_corpus(run_dir).targets and target
    folder = "target-embedding" if is_other_side else "embedding"
    file = Run(Path(run_dir).expanduser()).prepared / folder / "embedding.npy"
    if not file.exists():
        raise UserError(f"{run_dir} has no word vectors. Prepare it with model.word_share below 1.")
    return np.load(file)


def vocabulary(run_dir: PathLike, *, target: bool = False) -> list[str]:
    """Returns the token of each id in `pair_dataset`. `target` asks for that side of pairs."""
    corpus = _prepared_corpus(run_dir)
    return (corpus.decoded if target else corpus).vocabulary.tokens


class ConditionalCell(CellLayer):
    """A GRU or an LSTM whose first state and whose gates at every step depend on a thought vector.

    It makes its variables under `name`, and any decoder of the seq2seq library can run it. Without
    `thought_size` it is a plain cell, such as an encoder needs.
    """

    def __init__(
        self, input_size: int, size: int, thought_size: int = 0, *, kind: str = "gru", name: str
    ) -> None:
        check_choice("kind", kind, CELLS)
        source = Source(_drawn_variable)
        cell = CELLS[kind].take(source, name, input_size, size)
        super().__init__(cell)
        self._begin = None
        if thought_size:
            self._begin = Conditioning.take(source, name, cell, thought_size, True).begin

    def zero_state(self, batch_size: Any, dtype: Any = tf.float32) -> tuple[Tensor, ...]:
        """Returns a first state that depends on no thought vector."""
        return tuple(tf.zeros([batch_size, size], dtype) for size in self.state_size)

    def initial_state(self, thought: Tensor) -> tuple[Tensor, ...]:
        """Returns the first state for thought vectors of the shape [batch, thought_size]."""
        if not self._begin:
            raise UserError("This cell was made without a thought_size. Use its zero_state.")
        return self.state_from(*self._begin(MATH, thought))


def _predictor(
    cell: Any, state: Any, embedding: Tensor, logits_of: Callable[[Tensor], Tensor]
) -> Predictor:
    words = int(embedding.shape[0])
    return Predictor(cell, state, lambda ids: tf.gather(embedding, ids), logits_of, words)


def _until_end(ids: Tensor, log_probs: Tensor) -> tuple[Tensor, Tensor]:
    """A row that has ended goes on for as long as any other does."""
    has_ended = tf.cumsum(tf.cast(tf.equal(ids, END), tf.int32), axis=2, exclusive=True) > 0
    return tf.where_v2(has_ended, PAD, ids), tf.where_v2(has_ended, 0.0, log_probs)


def _drawn_variable(name: str, spec: Spec) -> Any:
    def first_value(shape: Any, **_: Any) -> np.ndarray:
        assert spec.draw
        return spec.draw(spec.shape, np.random.RandomState(np.random.randint(2**31))).astype("f4")

    return tf.get_variable(name, spec.shape, initializer=first_value, use_resource=True)


def _prepared_corpus(run_dir: PathLike) -> Corpus:
    run = Run(Path(run_dir).expanduser())
    if not run.exists() or not run.prepared.exists():
        raise UserError(f"{run.path} holds no prepared corpus. Run skipthought.prepare first.")
    return Corpus.of_run(run.prepared)
