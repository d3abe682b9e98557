"""TensorFlow 1.15 with tf.contrib, or 2.15 with addons. No other file knows which."""

from __future__ import annotations

import logging
import os
import sys
import warnings
from contextlib import contextmanager
from typing import Any, Callable, Iterator

from skipthought.backends.tensorflow import INSTALL_ADVICE
from skipthought.system.errors import UserError

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# TensorFlow 1.15 (Python 3.7) is faster with a pool of memory. 2.15 is as fast without
# one, and would never give it back.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", str(sys.version_info < (3, 8)).lower())
os.environ.setdefault("TF_ONEDNN_USE_SYSTEM_ALLOCATOR", "1")

Tensor = Any


@contextmanager
def quiet() -> Iterator[None]:
    """Hide deprecation notices, and the false "Object was never used" error."""
    logger = logging.getLogger("tensorflow")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.disabled = was_disabled


with quiet():
    import tensorflow

    tf = tensorflow.compat.v1
    _CONTRIB = tensorflow.__version__.startswith("1.")
    try:
        if _CONTRIB:
            seq2seq = tensorflow.contrib.seq2seq
        else:
            from tensorflow_addons import seq2seq  # type: ignore[no-redef]
        Layer = tf.keras.layers.Layer
        estimator = tf.estimator
    except (ImportError, AttributeError):
        raise UserError(
            f"TensorFlow {tensorflow.__version__} here lacks the Estimator or seq2seq. "
            f"{INSTALL_ADVICE}."
        ) from None

RUNTIME = f"TensorFlow {tensorflow.__version__}"
# tf.data and the strategies would rewrite a function and all it calls, which takes many seconds.
without_autograph = tf.autograph.experimental.do_not_convert()
Embed = Callable[[Tensor], Tensor]


@contextmanager
def failing_as(kind: type[Exception], folder: object) -> Iterator[None]:
    """For what TensorFlow raises on a full disk, too little memory or a damaged checkpoint."""
    try:
        yield
    except tf.errors.OpError as error:
        first = error  # a session raises it again, under a long trace of the graph's making
        while isinstance(first.__context__, tf.errors.OpError):
            first = first.__context__
        reason = first.message.strip().partition("\n")[0]
        raise kind(f"TensorFlow failed in {folder}: {reason}") from error


def teacher_forced(cell: Any, inputs: Tensor, lengths: Tensor, state: Any) -> Tensor:
    """Runs a cell over its inputs by TrainingHelper and dynamic_decode, from a first state.

    The inputs and the outputs are [batch, time, size], and `lengths` is [batch].
    """
    if _CONTRIB:
        decoder = seq2seq.BasicDecoder(cell, seq2seq.TrainingHelper(inputs, lengths), state)
    else:
        decoder = seq2seq.BasicDecoder(cell, seq2seq.TrainingSampler())
    return _decode(decoder, None, inputs, initial_state=state, sequence_length=lengths).rnn_output


def partly_self_fed(
    choose: Callable[[Tensor, Tensor], Tensor],
    embed: Embed,
    cell: Any,
    inputs: Tensor,
    lengths: Tensor,
    state: Any,
) -> Tensor:
    """`teacher_forced` with scheduled sampling, by ScheduledEmbeddingTrainingHelper.

    From the time and the cell's outputs, `choose` gives the id that each row reads next, or -1 for
    its true input. The helper's own draws are stateful, so a resumed run could not repeat them.
    """
    if _CONTRIB:
        helper = seq2seq.ScheduledEmbeddingTrainingHelper(inputs, lengths, embed, 0.0)
    else:
        helper = seq2seq.ScheduledEmbeddingTrainingSampler(0.0, embed)
    helper.sample = lambda time, outputs, state: choose(time, outputs)
    decoder = seq2seq.BasicDecoder(cell, helper, *[state] * _CONTRIB)
    return _decode(decoder, None, inputs, initial_state=state, sequence_length=lengths).rnn_output


def greedy_decoded(
    cell: Any, embed: Embed, start: Tensor, end: int, state: Any, max_length: int
) -> Any:
    if _CONTRIB:
        decoder = seq2seq.BasicDecoder(
            cell, seq2seq.GreedyEmbeddingHelper(embed, start, end), state
        )
    else:
        decoder = seq2seq.BasicDecoder(cell, seq2seq.GreedyEmbeddingSampler(embed))
    return _decode(
        decoder, max_length, None, initial_state=state, start_tokens=start, end_token=end
    )


def beam_decoded(
    cell: Any, embed: Embed, start: Tensor, end: int, state: Any, max_length: int, width: int
) -> Any:
    """Each step's scores, ids and parents, [batch, time, beam], not yet traced back."""
    if _CONTRIB:
        decoder = _BeamSearchDecoder(cell, embed, start, end, state, width)
    else:
        decoder = _BeamSearchDecoder(cell, width, embed)
    return _decode(
        decoder, max_length, None, initial_state=state, start_tokens=start, end_token=end
    )


class _BeamSearchDecoder(seq2seq.BeamSearchDecoder):  # type: ignore[name-defined]
    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Tensor) -> Any:
        # The stock gather_tree is wrong in addons' graph mode, and drops the scores.
        return outputs, final_state


def _decode(decoder: Any, max_length: int | None, inputs: Tensor, **start: Any) -> Any:
    # tf.contrib's decoders take their inputs when they are made; addons' take them here.
    options = {} if _CONTRIB else {"decoder_init_input": inputs, "decoder_init_kwargs": start}
    return seq2seq.dynamic_decode(decoder, maximum_iterations=max_length, **options)[0]


def step_array(steps: Tensor, width: int) -> Any:
    """Holds a [rows, width] tensor for each step of a loop, with any number of rows."""
    return tf.TensorArray(
        tf.float32, steps, element_shape=[None, width], infer_shape=False, clear_after_read=False
    )


def serial_loop(steps: Tensor, step: Callable[..., tuple[Any, ...]], first: tuple[Any, ...]) -> Any:
    """A loop with no gradient. Steps that overlapped would hold their memory together."""
    return tf.while_loop(
        lambda done, *_: done < steps, step, first, parallel_iterations=1, back_prop=False
    )
