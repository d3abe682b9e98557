"""TensorFlow 1.15 with tf.contrib, or 2.15 with addons. No other file knows which."""

from __future__ import annotations

import logging
import os
import sys
import warnings
from contextlib import contextmanager
from typing import Any, Callable, Iterator, NamedTuple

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
    was_disabled = logger.disabled
    logger.disabled = True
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


# The seq2seq library under tf.contrib's names. There a helper or a decoder takes its inputs when it
# is made. In addons a helper is called a sampler, and dynamic_decode takes the inputs.


class _Deferred(NamedTuple):
    """A sampler or a decoder of addons, with what dynamic_decode must start it with."""

    part: Any
    inputs: Tensor
    options: dict[str, Any]


def TrainingHelper(inputs: Tensor, lengths: Tensor) -> Any:
    if _CONTRIB:
        return seq2seq.TrainingHelper(inputs, lengths)
    return _Deferred(seq2seq.TrainingSampler(), inputs, {"sequence_length": lengths})


def ScheduledEmbeddingTrainingHelper(
    inputs: Tensor, lengths: Tensor, embed: Embed, sample: Callable[..., Tensor]
) -> Any:
    """`sample` takes the place of the helper's own draws, which a resumed run could not repeat."""
    if _CONTRIB:
        helper = seq2seq.ScheduledEmbeddingTrainingHelper(inputs, lengths, embed, 0.0)
        helper.sample = sample
        return helper
    sampler = seq2seq.ScheduledEmbeddingTrainingSampler(0.0, embed)
    sampler.sample = sample
    return _Deferred(sampler, inputs, {"sequence_length": lengths})


def GreedyEmbeddingHelper(embed: Embed, start: Tensor, end: int) -> Any:
    if _CONTRIB:
        return seq2seq.GreedyEmbeddingHelper(embed, start, end)
    options = {"start_tokens": start, "end_token": end}
    return _Deferred(seq2seq.GreedyEmbeddingSampler(embed), None, options)


def BasicDecoder(cell: Any, helper: Any, state: Any) -> Any:
    if _CONTRIB:
        return seq2seq.BasicDecoder(cell, helper, state)
    options = {**helper.options, "initial_state": state}
    return _Deferred(seq2seq.BasicDecoder(cell, helper.part), helper.inputs, options)


def BeamSearchDecoder(
    cell: Any, embed: Embed, start: Tensor, end: int, state: Any, width: int
) -> Any:
    """It gives each step's scores, ids and parents, [batch, time, beam], not yet traced back."""
    if _CONTRIB:
        return _UntracedBeamSearchDecoder(cell, embed, start, end, state, width)
    options = {"start_tokens": start, "end_token": end, "initial_state": state}
    return _Deferred(_UntracedBeamSearchDecoder(cell, width, embed), None, options)


class _UntracedBeamSearchDecoder(seq2seq.BeamSearchDecoder):  # type: ignore[name-defined]
    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Tensor) -> Any:
        # The stock gather_tree is wrong in addons' graph mode, and drops the scores.
        return outputs, final_state


def dynamic_decode(decoder: Any, max_length: int | None = None) -> Any:
    """The outputs of every step."""
    if _CONTRIB:
        return seq2seq.dynamic_decode(decoder, maximum_iterations=max_length)[0]
    start = {"decoder_init_input": decoder.inputs, "decoder_init_kwargs": decoder.options}
    return seq2seq.dynamic_decode(decoder.part, maximum_iterations=max_length, **start)[0]


def without_autotuning(dataset: Any) -> Any:
    """Its thread can miss the signal to stop, and a session then takes up to a minute to close."""
    options = tf.data.Options()
    if _CONTRIB:
        options.experimental_optimization.autotune = False
    else:
        options.autotune.enabled = False
    return dataset.with_options(options)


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
