"""What differs between the three runtimes. The rest of the package does not know which it is on.

TensorFlow 1.15 has the Estimator and tf.contrib.seq2seq. 2.15 has the Estimator, and the seq2seq of
addons. Later ones have neither, so `own_estimator.py` and `own_seq2seq.py` stand in.
"""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Callable, Iterator

from skipthought.base.errors import UserError
from skipthought.network.tensorflow import INSTALL_ADVICE, own_estimator, own_seq2seq
from skipthought.network.tensorflow.importing import (
    HAS_CONTRIB,
    HAS_ESTIMATOR,
    Tensor,
    quiet,
    tensorflow,
    tf,
)

RUNTIME = f"TensorFlow {tensorflow.__version__}"
HAS_BFLOAT16 = not HAS_CONTRIB  # 1.15 would also keep a product's sums in it

estimator: Any = own_estimator
seq2seq: Any = own_seq2seq
if HAS_ESTIMATOR:
    try:
        with quiet():
            from skipthought.network.tensorflow import stock_seq2seq

            seq2seq = stock_seq2seq
            estimator = tf.estimator
    except (ImportError, AttributeError):
        raise UserError(
            f"{RUNTIME} does not go with the Estimator or seq2seq here. {INSTALL_ADVICE}."
        ) from None

# tf.data and the strategies would rewrite a function and all it calls, which takes many seconds.
without_autograph = tf.autograph.experimental.do_not_convert()


@contextmanager
def failing_as(kind: type[Exception], folder: object) -> Iterator[None]:
    """For what TensorFlow raises on a full disk, too little memory or a damaged checkpoint."""
    try:
        yield
    except tf.errors.OpError as error:
        first = error  # a session raises it again, under a long trace of the graph's making
        while isinstance(first.__context__, tf.errors.OpError):
            first = first.__context__
        lines = first.message.strip().splitlines()
        reason = next((line for line in lines if not line.startswith("From /job:")), "")
        raise kind(f"TensorFlow failed in {folder}: {reason}") from error


def train_in_cluster(trainer: Any, input_fn: Callable[..., Any], hooks: list[Any]) -> None:
    if not HAS_ESTIMATOR:
        trainer.train(input_fn, hooks)
        return
    # The Estimator's only way in to a cluster. There is no evaluator, so nothing is evaluated.
    specs = estimator.TrainSpec(input_fn, hooks=hooks), estimator.EvalSpec(input_fn)
    estimator.train_and_evaluate(trainer, *specs)


def without_autotuning(dataset: Any) -> Any:
    """Its thread can miss the signal to stop, and a session then takes up to a minute to close."""
    options = tf.data.Options()
    if HAS_CONTRIB:
        options.experimental_optimization.autotune = False
    else:
        options.autotune.enabled = False
    return dataset.with_options(options)


def step_array(steps: Tensor, width: int, dtype: Any = tf.float32) -> Any:
    """Holds a [rows, width] tensor for each step of a loop, with any number of rows."""
    return tf.TensorArray(
        dtype, steps, element_shape=[None, width], infer_shape=False, clear_after_read=False
    )


def serial_loop(steps: Tensor, step: Callable[..., tuple[Any, ...]], first: tuple[Any, ...]) -> Any:
    """A loop with no gradient. Steps that overlapped would hold their memory together."""
    return tf.while_loop(
        lambda done, *_: done < steps, step, first, parallel_iterations=1, back_prop=False
    )
