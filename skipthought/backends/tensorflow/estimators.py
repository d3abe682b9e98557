"""Making an Estimator, and its predict mode, which training and generation share."""

from __future__ import annotations

import os
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Callable, Iterator

from skipthought.backends.tensorflow.compat import estimator, tf
from skipthought.backends.tensorflow.decoding import Decoding, decode
from skipthought.backends.tensorflow.ops import GraphOps, fill, variables
from skipthought.backends.tensorflow.pairs import Features, sources_of
from skipthought.modeling.architecture import Architecture
from skipthought.modeling.network import Network
from skipthought.modeling.weights import Source, Tensors

SESSION_CONFIG = tf.ConfigProto(allow_soft_placement=True)


def make_estimator(model_fn: Callable[..., Any], folder: Path | str, strategy: Any = None) -> Any:
    """It writes no checkpoints or summaries by itself: the training loop decides when."""
    with nullcontext() if strategy else outside_cluster():
        config = estimator.RunConfig(
            model_dir=str(folder),
            save_checkpoints_steps=None,
            save_checkpoints_secs=None,
            save_summary_steps=0,
            log_step_count_steps=None,
            session_config=SESSION_CONFIG,
            train_distribute=strategy,
        )
    return estimator.Estimator(model_fn, config=config)


def predict_spec(
    features: Features, shape: Architecture, decoding: Decoding, tensors: Tensors | None = None
) -> Any:
    """The variables come from `tensors`, or else from a checkpoint."""
    source = variables(like=tensors)
    network = Network(shape, source)
    encoded = network.encode(GraphOps(), sources_of(features))
    return estimator.EstimatorSpec(
        estimator.ModeKeys.PREDICT,
        predictions={"thought": encoded.thought, **decode(network, encoded, decoding)},
        scaffold=filling(source, lambda: tensors) if tensors else None,
    )


def filling(source: Source, tensors: Callable[[], Any]) -> Any:
    """A scaffold that fills the variables when there is no checkpoint to read."""
    return tf.train.Scaffold(init_fn=lambda _, session: fill(session, source, tensors()))


@contextmanager
def outside_cluster() -> Iterator[None]:
    """Hides TF_CONFIG, for work that this process does alone."""
    hidden = os.environ.pop("TF_CONFIG", None)
    try:
        yield
    finally:
        if hidden is not None:
            os.environ["TF_CONFIG"] = hidden
