"""Makes the Estimator, and trains with it."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any, Callable, Sequence

from skipthought.base.cluster import Cluster, outside_cluster
from skipthought.base.console import duration, log
from skipthought.base.errors import TrainingError
from skipthought.base.signals import Interruption
from skipthought.estimator.distribution import Placement
from skipthought.estimator.hooks import (
    CheckpointHook,
    Export,
    LoggingHook,
    PacingHook,
    RunState,
    StopHook,
)
from skipthought.estimator.input_fn import train_input_fn
from skipthought.estimator.model_fn import Params, make_estimator
from skipthought.estimator.plan import Plan
from skipthought.model.storage.run import Run
from skipthought.network.tensorflow.compat import RUNTIME, failing_as, quiet, tf, train_in_cluster
from skipthought.network.tensorflow.precision import FLOAT32, chosen_matmul
from skipthought.network.weights import Tensors


def train_network(
    run: Run,
    plan: Plan,
    first_weights: Callable[[], Tensors],
    export: Export,
    cluster: Cluster | None,
    own_hooks: Sequence[Any] = (),
) -> bool:
    """Starts or resumes, and returns False if it was interrupted."""
    state = RunState(run, plan)
    placement = Placement(plan, cluster)
    progress = state.progress
    params = Params(plan.architecture, plan, first_weights)
    stopping = StopHook(state.may_stop, state.interruption, is_in_cluster=bool(cluster))
    reason = state.reason_to_stop()
    if reason:
        log.info(f"Nothing to train: the run is at step {progress.step:,}, and {reason}.")
        if cluster:  # the other workers are waiting to hear it
            _run_steps(run, params, placement, [stopping])
        return True
    run.discard_after(progress.step)
    hooks = [*own_hooks, LoggingHook(state), CheckpointHook(state, export), stopping]
    if plan.decays_by_time and not cluster:  # whose workers must all have one learning rate
        hooks.insert(-2, PacingHook(state))
    with state.running():
        _run_steps(run, params, placement, hooks)
    kept = (
        f"best model, from step {progress.best_step:,}," if progress.best_step else "earlier model"
    )
    log.info(
        f"Stopped at step {progress.step:,} after {duration(progress.seconds)}: "
        f"{state.reason_to_stop()}. The {kept} is in {run.model}"
    )
    return not state.interruption.requested


def follow_chief(
    run: Run,
    plan: Plan,
    first_weights: Callable[[], Tensors],
    cluster: Cluster,
    own_hooks: Sequence[Any],
) -> None:
    """Any other worker of a cluster only steps. The chief writes, and decides when to stop."""
    first_step = run.progress().step
    interruption = Interruption()
    stopping = StopHook(lambda: False, interruption, is_in_cluster=True)
    with interruption.listening():
        params = Params(plan.architecture, plan, first_weights)
        _run_steps(run, params, Placement(plan, cluster), [*own_hooks, stopping])
    log.info(f"The chief stopped at step {first_step + stopping.steps:,}")


def _run_steps(run: Run, params: Params, placement: Placement, hooks: list[Any]) -> None:
    """The last of the hooks is the one that stops."""
    cluster = placement.cluster
    first_step = run.progress().step
    plan = params.plan
    assert plan

    def input_fn(input_context: Any = None) -> Any:
        return train_input_fn(plan, first_step, input_context)

    with quiet():
        is_float32 = chosen_matmul(plan.config.train.precision, params.shape.hidden_size) is FLOAT32
    log.info(f"{RUNTIME} on {placement}{'' if is_float32 else ', with products in bfloat16'}")
    # In eager mode, a cluster's strategy would start a second server.
    alone = nullcontext() if cluster else outside_cluster()
    with failing_as(TrainingError, run.checkpoints), quiet(), alone, tf.Graph().as_default():
        trainer = make_estimator(params, run.checkpoints, placement.strategy())
        if not cluster:
            trainer.train(input_fn, hooks=hooks)
            return
        cluster.greeter.close()  # TensorFlow listens on that port from here on
        with cluster.watching(hooks[-1].agreed_to_stop):
            train_in_cluster(trainer, input_fn, hooks)
