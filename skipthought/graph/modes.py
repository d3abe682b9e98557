"""The Estimator's three modes."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable

import numpy as np

from skipthought.architecture import Architecture, Weights
from skipthought.config.schema import Config
from skipthought.graph import cells, kernel
from skipthought.graph.compat import Tensor, estimator, tf
from skipthought.graph.decoding import Decoding, decode
from skipthought.graph.inputs import Features
from skipthought.graph.losses import MaskedLoss, full_softmax, sampled_softmax, sampling_chances
from skipthought.graph.network import Network
from skipthought.graph.optimizer import train_op

SAMPLE_SENTENCES = 3


def make_estimator(model_fn: Callable[..., Any], folder: Path | str) -> Any:
    """It writes no checkpoints or summaries by itself: the training loop decides when."""
    config = estimator.RunConfig(
        model_dir=str(folder),
        save_checkpoints_steps=None,
        save_checkpoints_secs=None,
        save_summary_steps=0,
        log_step_count_steps=None,
    )
    return estimator.Estimator(model_fn, config=config)


def train_spec(
    features: Features,
    architecture: Architecture,
    config: Config,
    counts: np.ndarray,
    first_weights: Callable[[], Weights],
) -> Any:
    unroll = kernel.unroll if config.train.kernel == "fast" else cells.unroll
    network = Network(architecture, config.embedding.trainable, unroll)
    loss = training_loss(network, features, config, counts)
    return estimator.EstimatorSpec(
        estimator.ModeKeys.TRAIN,
        loss=loss,
        train_op=train_op(loss, features["step"], config.train),
        scaffold=_scaffold(network, first_weights),
    )


def training_loss(
    network: Network, features: Features, config: Config, counts: np.ndarray
) -> Tensor:
    settings = config.train
    uses = iter(range(256))

    def next_seed() -> Tensor:
        """Randomness comes from the seed and the step alone, so a resumed run is the same run."""
        return tf.stack([tf.constant(config.seed * 256 + next(uses), tf.int64), features["step"]])

    def softmax(states: Tensor, labels: Tensor) -> Tensor:
        if settings.dropout:
            kept = tf.random.stateless_uniform(tf.shape(states), next_seed()) >= settings.dropout
            states *= tf.cast(kept, tf.float32) / (1 - settings.dropout)
        if settings.softmax == "full":
            full = kernel.full_softmax if settings.kernel == "fast" else full_softmax
            return full(network, states, labels)
        chances = sampling_chances(counts, settings.sampled_words)
        return sampled_softmax(network, states, labels, chances, next_seed())

    return _decoder_loss(network, features, softmax, config.data.max_length).scalar()


def eval_spec(features: Features, architecture: Architecture, max_length: int) -> Any:
    network = Network(architecture)
    loss = _decoder_loss(network, features, lambda *args: full_softmax(network, *args), max_length)
    by_sentence = tf.reshape(loss.by_batch(), [len(architecture.decoders), -1])[
        :, :SAMPLE_SENTENCES
    ]
    by_sentence = tf.pad(by_sentence, [[0, 0], [0, SAMPLE_SENTENCES - tf.shape(by_sentence)[1]]])
    metrics = {
        "token_loss": tf.metrics.mean(loss.scalar(), weights=loss.tokens()),
        "position_losses": _mean_of(loss.by_time(), [max_length + 1], loss.tokens(axis=0)),
        "sample_losses": _mean_of(
            by_sentence,
            [len(architecture.decoders), SAMPLE_SENTENCES],
            tf.cast(tf.equal(features["step"], 0), tf.float32),  # those of the first batch
        ),
    }
    return estimator.EstimatorSpec(
        estimator.ModeKeys.EVAL, loss=loss.scalar(), eval_metric_ops=metrics
    )


def predict_spec(
    features: Features,
    architecture: Architecture,
    decoding: Decoding,
    weights: Callable[[], Weights],
) -> Any:
    """`weights` fill the variables when there is no checkpoint to read."""
    network = Network(architecture)
    thought = network.encode(features["source"], features["source_length"])
    return estimator.EstimatorSpec(
        estimator.ModeKeys.PREDICT,
        predictions={"thought": thought, **decode(network, thought, decoding)},
        scaffold=_scaffold(network, weights),
    )


def _decoder_loss(
    network: Network,
    features: Features,
    softmax: Callable[[Tensor, Tensor], Tensor],
    max_length: int,
) -> MaskedLoss:
    """[decoders * batch, max_length + 1]"""
    thought = network.encode(features["source"], features["source_length"])
    states, labels, masks = [], [], []
    for direction in network.architecture.decoders:
        inputs, mask = features[f"{direction}_inputs"], features[f"{direction}_mask"]
        states.append(network.decoder_states(direction, thought, inputs, mask))
        labels.append(tf.boolean_mask(features[f"{direction}_labels"], mask))
        masks.append(tf.pad(mask, [[0, 0], [0, max_length + 1 - tf.shape(mask)[1]]]))
    losses = softmax(tf.concat(states, 0), tf.concat(labels, 0))
    return MaskedLoss.of_tokens(losses, tf.concat(masks, 0))


def _mean_of(values: Tensor, shape: list[int], weights: Tensor) -> Any:
    weights = tf.broadcast_to(weights, shape)
    return tf.metrics.mean_tensor(tf.reshape(values, shape), tf.reshape(weights, shape))


def _scaffold(network: Network, weights: Callable[[], Weights]) -> Any:
    # Fed, not constants: those would be copied into the graph, which fails at 2 GB.
    def fill(_: Any, session: Any) -> None:
        values = weights()
        for name, variable in network.variables.items():
            session.run(variable.initializer, {variable.initializer.inputs[1]: values[name]})

    return tf.train.Scaffold(init_fn=fill)
