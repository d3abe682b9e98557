"""The Estimator's three modes."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Callable

import numpy as np

from skipthought.architecture import Architecture, Weights
from skipthought.cluster import outside_cluster
from skipthought.config.schema import Config
from skipthought.graph import cells, kernel
from skipthought.graph.compat import Tensor, as_written, estimator, tf
from skipthought.graph.contrastive import contrastive_loss
from skipthought.graph.decoding import Decoding, decode
from skipthought.graph.inputs import Features
from skipthought.graph.losses import MaskedLoss, full_softmax, sampled_softmax, sampling_chances
from skipthought.graph.network import Encoded, Network
from skipthought.graph.optimizer import train_op

SAMPLE_SENTENCES = 3
SESSION_CONFIG = tf.ConfigProto(allow_soft_placement=True)
Softmax = Callable[[Tensor, Tensor], Tensor]  # states and labels to a loss for each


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


@as_written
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

    return _weighted(_objectives(network, features, config, softmax), config)


def eval_spec(features: Features, architecture: Architecture, config: Config) -> Any:
    network = Network(architecture)
    losses = _objectives(network, features, config, partial(kernel.evaluated_softmax, network))
    metrics = {name: tf.metrics.mean(loss.scalar(), loss.tokens()) for name, loss in losses.items()}
    if architecture.decoders:
        loss, sides = losses["decoders"], len(architecture.decoders)
        samples = tf.pad(tf.reshape(loss.by_batch(), [sides, -1]), [[0, 0], [0, SAMPLE_SENTENCES]])
        in_first_batch = tf.cast(tf.equal(features["step"], 0), tf.float32)
        metrics["by_position"] = _mean_of(
            loss.by_time(), [config.data.max_length + 1], loss.tokens(0)
        )
        metrics["by_sample"] = _mean_of(
            samples[:, :SAMPLE_SENTENCES], [sides, SAMPLE_SENTENCES], in_first_batch
        )
    return estimator.EstimatorSpec(
        estimator.ModeKeys.EVAL, loss=_weighted(losses, config), eval_metric_ops=metrics
    )


def predict_spec(
    features: Features,
    network: Network,
    decoding: Decoding,
    weights: Callable[[], Weights] | None = None,
) -> Any:
    """`weights` fill the variables when there is no checkpoint to read."""
    source = network.encode(features["source"], features["source_length"])
    return estimator.EstimatorSpec(
        estimator.ModeKeys.PREDICT,
        predictions={"thought": source.thought, **decode(network, source, decoding)},
        scaffold=_scaffold(network, weights) if weights else None,
    )


def _objectives(
    network: Network, features: Features, config: Config, softmax: Softmax
) -> dict[str, MaskedLoss]:
    """The active ones, by their names under `objective` in the config."""
    source = network.encode(features["source"], features["source_length"])
    losses = {}
    if config.objective.decoders:
        losses["decoders"] = _decoder_loss(
            network, source, features, softmax, config.data.max_length
        )
    if config.objective.contrastive:
        losses["contrastive"] = contrastive_loss(
            source.thought, features["row"], features["document"]
        )
    return losses


def _weighted(losses: dict[str, MaskedLoss], config: Config) -> Tensor:
    return sum(getattr(config.objective, name) * loss.scalar() for name, loss in losses.items())


def _decoder_loss(
    network: Network, source: Encoded, features: Features, softmax: Softmax, max_length: int
) -> MaskedLoss:
    """[decoders * batch, max_length + 1]"""
    states, labels, masks = [], [], []
    for direction in network.architecture.decoders:
        inputs, mask = features[f"{direction}_inputs"], features[f"{direction}_mask"]
        states.append(network.decoder_states(direction, source, inputs, mask))
        labels.append(tf.boolean_mask(features[f"{direction}_labels"], mask))
        masks.append(tf.pad(mask, [[0, 0], [0, max_length + 1 - tf.shape(mask)[1]]]))
    losses = softmax(tf.concat(states, 0), tf.concat(labels, 0))
    return MaskedLoss.of_tokens(losses, tf.concat(masks, 0))


def _mean_of(values: Tensor, shape: list[int], weights: Tensor) -> Any:
    weights = tf.broadcast_to(weights, shape)
    return tf.metrics.mean_tensor(tf.reshape(values, shape), tf.reshape(weights, shape))


def _scaffold(network: Network, weights: Callable[[], Weights]) -> Any:
    return tf.train.Scaffold(init_fn=lambda _, session: network.fill(session, weights()))
