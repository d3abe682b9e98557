"""Runs the Estimator's train mode, and reports each step to one callback."""

from __future__ import annotations

import itertools
from contextlib import nullcontext
from pathlib import Path
from threading import Event
from typing import Any, Callable, Iterator, NamedTuple

import numpy as np

from skipthought.backends.tensorflow.compat import RUNTIME, estimator, failing_as, quiet, tf
from skipthought.backends.tensorflow.estimators import make_estimator, outside_cluster
from skipthought.backends.tensorflow.pairs import Features, pair_batches
from skipthought.modeling.network import Network
from skipthought.modeling.weights import Tensors, declared
from skipthought.system.console import log
from skipthought.system.errors import TrainingError, UserError
from skipthought.system.signals import Interruption
from skipthought.training.cluster import Cluster
from skipthought.training.estimator.distribution import Ballot, Placement, own_replicas
from skipthought.training.estimator.modes import train_spec
from skipthought.training.plan import Plan


class Step(NamedTuple):
    """A step that has just ended."""

    loss: float
    save: Callable[[Path], object]  # writes a checkpoint with that prefix
    weights: Callable[[], Tensors]


AfterStep = Callable[[Step], bool]  # returns whether to stop


def place_training(plan: Plan, cluster: Cluster | None) -> Placement:
    placement = Placement(cluster)
    least = placement.replicas * max(each.least_rows for _, each in plan.objectives.values())
    if placement.replicas > 1 and plan.batch_size < least:
        raise UserError(
            f"A batch of {plan.batch_size} cannot be shared among {placement.replicas} devices. "
            f"Raise train.batch_size to {least} or more, or use fewer devices."
        )
    return placement


def run_steps(
    plan: Plan,
    placement: Placement,
    checkpoints: Path,
    first_step: int,
    interruption: Interruption,
    after_step: AfterStep | None,
) -> None:
    """In a cluster, all workers stop when any one does, and all share an interruption.

    Without `after_step` it takes no step, and only tells the other workers to stop.
    """

    def model_fn(features: Features) -> Any:
        return train_spec(features, plan, plan.first_weights)

    def input_fn(input_context: Any = None) -> Any:
        return training_batches(plan, first_step, *own_replicas(input_context))

    hook = _Hook(plan, checkpoints, bool(placement.cluster), interruption, after_step)
    log.info(f"{RUNTIME} on {placement}")
    # In eager mode, a cluster's strategy would start a second server.
    alone = nullcontext() if placement.cluster else outside_cluster()
    with failing_as(TrainingError, checkpoints), quiet(), alone, tf.Graph().as_default():
        trainer = make_estimator(model_fn, checkpoints, placement.strategy())
        placement.train(trainer, input_fn, hook, hook.agreed_to_stop)


def training_batches(plan: Plan, first_step: int, own: range = range(1), replicas: int = 1) -> Any:
    """Each step's batch is cut into one part for each replica. This yields those of `own`."""

    def batches() -> Iterator[tuple[int, np.ndarray]]:
        for step in itertools.count(first_step):
            parts = np.array_split(plan.batch_numbers(step), replicas)
            yield from ((step, parts[replica]) for replica in own)

    return pair_batches(plan.corpus, plan.corpus.train, batches, plan.config.data.max_length)


class _Hook(estimator.SessionRunHook):
    def __init__(
        self,
        plan: Plan,
        checkpoints: Path,
        is_in_cluster: bool,
        interruption: Interruption,
        after_step: AfterStep | None,
    ) -> None:
        self._names = declared(lambda source: Network(plan.architecture, source))
        self._checkpoints, self._is_in_cluster = checkpoints, is_in_cluster
        self._interruption, self._after_step = interruption, after_step
        self._session: Any = None
        self.agreed_to_stop = Event()  # after which the other workers may go

    def begin(self) -> None:
        by_name = {variable.op.name: variable for variable in tf.global_variables()}
        self._variables = {name: by_name[name] for name in self._names}
        self._saver = tf.train.Saver(max_to_keep=None)
        self._loss = tf.get_collection(tf.GraphKeys.LOSSES)[-1]  # the Estimator puts it there
        self._ballot = Ballot(flags=2) if self._is_in_cluster else None

    def after_create_session(self, session: Any, coordinator: Any) -> None:
        if self._session:  # the Estimator has gone back to a checkpoint, and the caller has not
            raise TrainingError("A worker was lost. Start them all again to resume.")
        self._session = session
        if self._all_stop(self._after_step is None):
            coordinator.request_stop()

    def before_run(self, context: Any) -> Any:
        return estimator.SessionRunArgs(self._loss)

    def after_run(self, context: Any, values: Any) -> None:
        assert self._after_step
        step = Step(float(values.results), self._save, lambda: self._session.run(self._variables))
        # The Estimator would take some failures to write for the end of the input, and say nothing.
        with failing_as(TrainingError, self._checkpoints):
            wants_to_stop = self._after_step(step)
        if self._all_stop(wants_to_stop):
            context.request_stop()

    def _save(self, checkpoint: Path) -> None:
        self._saver.save(self._session, str(checkpoint), write_meta_graph=False, write_state=False)

    def _all_stop(self, wants_to_stop: bool) -> bool:
        if not self._ballot:
            return wants_to_stop
        stop, interrupted = self._ballot.cast(
            self._session, wants_to_stop, self._interruption.requested
        )
        if interrupted:
            self._interruption.requested = True
        if stop:
            self.agreed_to_stop.set()
        return bool(stop)
