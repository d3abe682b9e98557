"""The model, in the Estimator's three modes."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterable, NamedTuple

import skipthought.teachers.objective  # noqa: F401  (it registers itself)
from skipthought.base.cluster import outside_cluster
from skipthought.base.errors import UserError
from skipthought.config.schema import OBJECTIVES
from skipthought.estimator.collected import log_value
from skipthought.estimator.decoders import Decoding, decode, unroll
from skipthought.estimator.input_fn import Features, sources_of
from skipthought.estimator.losses import MaskedLoss
from skipthought.estimator.objectives import Batch
from skipthought.estimator.optimizer import rate_share, train_op
from skipthought.estimator.plan import Plan
from skipthought.estimator.randomness import Randomness
from skipthought.network.architecture import Architecture
from skipthought.network.network import EMBEDDING, Network
from skipthought.network.tensorflow import kernel
from skipthought.network.tensorflow.compat import estimator, tf, without_autograph
from skipthought.network.tensorflow.ops import GraphOps, fill_variables, variables
from skipthought.network.tensorflow.precision import chosen_matmul
from skipthought.network.weights import Tensors, drawn
from skipthought.plugins import Objective

SESSION_CONFIG = tf.ConfigProto(allow_soft_placement=True)


class Params(NamedTuple):
    """With neither `first_weights` nor `tensors`, the variables come from a checkpoint."""

    shape: Architecture
    plan: Plan | None = None  # for TRAIN and EVAL
    first_weights: Callable[[], Tensors] | None = None  # for TRAIN, if there is no checkpoint yet
    decoding: Decoding | None = None  # for PREDICT
    tensors: Tensors | None = None  # for PREDICT, from a bundle


@without_autograph
def model_fn(features: Features, mode: str, params: Params) -> Any:
    plan = params.plan
    frozen = [EMBEDDING] if plan and not plan.config.embedding.trainable else []

    # The embedding, the encoder and the decoders take their variables from `source`.
    source = variables(frozen, like=params.tensors)
    network = Network(params.shape, source)
    of_objectives = variables()

    def initialize(_: Any, session: Any) -> None:
        weights = params.first_weights() if params.first_weights else params.tensors
        fill_variables(session, source, weights)
        if plan:
            fill_variables(session, of_objectives, drawn(of_objectives.specs, plan.config.seed))

    scaffold = tf.train.Scaffold(init_fn=initialize)

    if mode == estimator.ModeKeys.PREDICT:
        assert params.decoding
        encoded = network.encode(GraphOps(unroll), sources_of(features))
        predictions = {"thought": encoded.thought, **decode(network, encoded, params.decoding)}
        return estimator.EstimatorSpec(mode, predictions=predictions, scaffold=scaffold)

    assert plan
    settings = plan.config.train
    is_training = mode == estimator.ModeKeys.TRAIN
    random = Randomness(plan.config.seed, features["step"], settings.dropout if is_training else 0)
    ops = _training_ops(plan, random) if is_training else GraphOps(unroll)
    encoded = network.encode(ops, sources_of(features))  # the thought vectors
    batch = Batch(features, plan, is_training, ops, network, encoded, random, of_objectives)
    weights = plan.objective_weights
    objectives = objectives_of(plan, weights if is_training else plan.dev_objectives)
    losses = {each.name: _masked_loss(each, batch) for each in objectives}
    total = sum(weights[name] * loss.scalar() for name, loss in losses.items())

    if mode == estimator.ModeKeys.EVAL:
        metrics = {}
        for objective in objectives:
            metrics.update(_dev_metrics(objective, losses[objective.name], batch))
        return estimator.EstimatorSpec(mode, loss=total, eval_metric_ops=metrics)

    for name, loss in losses.items():
        log_value(f"{name}_loss", loss.scalar())
    total /= tf.distribute.get_strategy().num_replicas_in_sync  # their shares are then summed
    rate = settings.learning_rate * rate_share(features["step"], batch.decay_steps(), plan.method)
    step = train_op(total, rate, settings.clip_norm, plan.rate_shares())
    return estimator.EstimatorSpec(mode, loss=total, train_op=step, scaffold=scaffold)


def objectives_of(plan: Plan, names: Iterable[str]) -> list[Objective]:
    return [OBJECTIVES[name](name, plan.config) for name in names]


def _masked_loss(objective: Objective, batch: Batch) -> MaskedLoss:
    found = objective.loss(batch)
    is_pair = isinstance(found, (tuple, list)) and len(found) == 2
    if not is_pair or found[0].shape.ndims not in (2, None) or found[1].dtype != tf.bool:
        raise UserError(
            f"The objective {objective.name} must return its losses as [rows, columns], and a "
            "boolean mask of those that count."
        )
    losses, mask = found
    # A mask of one column would otherwise count a whole row's losses as one.
    return MaskedLoss(losses, tf.broadcast_to(mask, tf.shape(losses)))


def _dev_metrics(objective: Objective, loss: MaskedLoss, batch: Batch) -> dict[str, Any]:
    """By their names in metrics.jsonl."""
    metrics = {}
    for name, metric in {"loss": loss.metric(), **objective.metrics(loss, batch)}.items():
        key = name if name.startswith("dev_") else f"dev_{objective.name}_{name}"
        metrics[key] = metric if isinstance(metric, tuple) else tf.metrics.mean(metric)
    return metrics


def _training_ops(plan: Plan, random: Randomness) -> GraphOps:
    matmul = chosen_matmul(plan.config.train.precision, plan.architecture.hidden_size)
    is_fast = plan.config.train.kernel == "fast"
    run_cell = partial(kernel.unroll, matmul=matmul) if is_fast else unroll
    if plan.config.has_pairs and plan.method > 1:  # a translator overfits far sooner
        return GraphOps(run_cell, matmul, random.dropout)
    return GraphOps(run_cell, matmul)


def make_estimator(params: Params, folder: Path | str, strategy: Any = None) -> Any:
    """It writes no checkpoints or summaries by itself: the hooks decide when."""

    def with_params(features: Features, mode: str) -> Any:
        return model_fn(features, mode, params)  # the Estimator would copy them, corpus and all

    with nullcontext() if strategy else outside_cluster():
        config = estimator.RunConfig(
            save_checkpoints_secs=None,
            save_summary_steps=0,
            log_step_count_steps=None,
            session_config=SESSION_CONFIG,
            train_distribute=strategy,
        )
    return estimator.Estimator(with_params, str(folder), config)
