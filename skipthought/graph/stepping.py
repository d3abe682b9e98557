"""The Estimator's train mode, handing control back after every step."""

from __future__ import annotations

from pathlib import Path
from threading import Event
from typing import Any, Callable

from typing_extensions import Protocol

from skipthought.architecture import Architecture, Weights
from skipthought.cluster import Cluster
from skipthought.config.schema import Config
from skipthought.console import log
from skipthought.corpus.batches import training_batch_size
from skipthought.corpus.store import Corpus
from skipthought.errors import TrainingError, UserError
from skipthought.graph import inputs, modes
from skipthought.graph.compat import RUNTIME, estimator, failing_as, quiet, tf
from skipthought.graph.distribution import Ballot, Placement, own_replicas
from skipthought.signals import Interruption


class Driver(Protocol):
    """What decides whether there is another step."""

    interruption: Interruption

    def after_step(self, loss: float) -> None: ...

    def is_done(self) -> bool: ...


class TrainingSteps(estimator.SessionRunHook):
    def __init__(
        self,
        config: Config,
        architecture: Architecture,
        corpus: Corpus,
        cluster: Cluster | None,
        first_weights: Callable[[], Weights],
    ) -> None:
        self._config, self._architecture, self._corpus = config, architecture, corpus
        self._placement = placement = Placement(cluster)
        self._first_weights = first_weights
        self._session: Any = None
        self._agreed_to_stop = Event()  # after which the other workers may go
        batch_size = training_batch_size(config, corpus)
        least = placement.replicas * (2 if config.objective.contrastive else 1)
        if placement.replicas > 1 and batch_size < least:
            raise UserError(
                f"A batch of {batch_size} cannot be shared among {placement.replicas} devices. "
                f"Raise train.batch_size to {least} or more, or use fewer devices."
            )

    def run(self, checkpoints: Path, first_step: int, driver: Driver) -> None:
        """The driver's `after_step` may call `save` and `weights`."""
        config, corpus, architecture = self._config, self._corpus, self._architecture
        first_weights, self._driver, self._checkpoints = self._first_weights, driver, checkpoints

        def model_fn(features: inputs.Features) -> Any:
            counts = corpus.decoded.counts
            return modes.train_spec(features, architecture, config, counts, first_weights)

        def input_fn(input_context: Any = None) -> Any:
            return inputs.training_input(corpus, config, first_step, *own_replicas(input_context))

        log.info(f"{RUNTIME} on {self._placement}")
        # In eager mode, a cluster's strategy would start a second server.
        with failing_as(TrainingError, checkpoints), quiet(), tf.Graph().as_default():
            trainer = modes.make_estimator(model_fn, checkpoints, self._placement.strategy())
            self._placement.train(trainer, input_fn, self, self._agreed_to_stop)

    def save(self, checkpoint: Path) -> None:
        self._saver.save(self._session, str(checkpoint), write_meta_graph=False, write_state=False)

    def weights(self) -> Weights:
        return self._session.run(self._variables)

    # The Estimator calls the rest.

    def begin(self) -> None:
        by_name = {variable.op.name: variable for variable in tf.global_variables()}
        self._variables = {name: by_name[name] for name in self._architecture.shapes()}
        self._saver = tf.train.Saver(max_to_keep=None)
        self._loss = tf.get_collection(tf.GraphKeys.LOSSES)[-1]  # the Estimator puts it there
        self._ballot = Ballot(flags=2) if self._placement.cluster else None

    def after_create_session(self, session: Any, coordinator: Any) -> None:
        if self._session:  # it has gone back to a checkpoint, and the driver has not
            raise TrainingError("A worker was lost. Start them all again to resume.")
        self._session = session
        if self._is_done():
            coordinator.request_stop()

    def before_run(self, context: Any) -> Any:
        return estimator.SessionRunArgs(self._loss)

    def after_run(self, context: Any, values: Any) -> None:
        # The Estimator would take some failures to write for the end of the input, and say nothing.
        with failing_as(TrainingError, self._checkpoints):
            self._driver.after_step(float(values.results))
        if self._is_done():
            context.request_stop()

    def _is_done(self) -> bool:
        driver = self._driver
        if not self._ballot:
            return driver.is_done()
        is_done, interrupted = self._ballot.cast(
            self._session, driver.is_done(), driver.interruption.requested
        )
        if interrupted:
            driver.interruption.requested = True
        if is_done:
            self._agreed_to_stop.set()
        return bool(is_done)
