"""What happens after each step, in this order: logging, checkpoints, and deciding to stop."""

from __future__ import annotations

import math
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any, Callable, Dict, Iterator, List

import numpy as np

from skipthought.base.console import log
from skipthought.base.devices import release_freed_memory
from skipthought.base.errors import TrainingError
from skipthought.base.signals import Interruption
from skipthought.base.writing import write_text
from skipthought.config.parsing import config_yaml
from skipthought.config.resolving import with_overrides
from skipthought.estimator.collected import exported_weights, logged_values
from skipthought.estimator.distribution import SharedFlags
from skipthought.estimator.events import Events
from skipthought.estimator.input_fn import eval_input_fn
from skipthought.estimator.meter import Meter, loss_text
from skipthought.estimator.model_fn import Params, make_estimator
from skipthought.estimator.objectives import SAMPLE_LOSSES
from skipthought.estimator.plan import Plan
from skipthought.model.storage.run import Run
from skipthought.network.tensorflow.compat import failing_as, tf
from skipthought.network.weights import Tensors

# Takes a checkpoint's weights, its dev metrics, whether it is the best, and its samples' losses.
# Gives the lines of the log that show those samples decoded.
Export = Callable[[Tensors, Dict[str, Any], bool, np.ndarray], List[str]]

_INTERRUPTED = "it was interrupted; run the same command to resume"
_MAX_LOSS = 700  # for each unit of the objectives' weights; the perplexity would overflow


class RunState:
    """How far a run has come. The hooks share it."""

    def __init__(self, run: Run, plan: Plan) -> None:
        self.run = run
        self.plan = plan
        self.interruption = Interruption()
        self.progress = run.progress()
        self.saved_step = self.progress.step
        self.meter = Meter(plan, self.progress)
        self.is_stopped_by_hook = False

    @contextmanager
    def running(self) -> Iterator[None]:
        first_step = self.progress.step + 1
        self.events = Events(self.run.checkpoints, first_step)
        with closing(self.events), self.interruption.listening(), self.meter.running():
            self.events.add_text("settings", config_yaml(self.plan.config), first_step)
            yield

    def record(self, row: dict[str, Any]) -> None:
        self.run.add_metrics(row)
        self.events.add_metrics(row)

    def is_scheduled(self) -> bool:
        return self.plan.is_checkpoint(self.progress.step)

    def needs_checkpoint(self) -> bool:
        return self.is_scheduled() or bool(self.reason_to_stop())

    def reason_to_stop(self) -> str | None:
        progress = self.progress
        settings = self.plan.config.train
        last_step = self.plan.last_step
        if last_step and progress.step >= last_step:
            limit = "max_steps" if last_step == self.plan.max_steps else "max_epochs"
            return f"train.{limit} is reached"
        if settings.max_minutes and progress.seconds >= 60 * settings.max_minutes:
            return "train.max_minutes is reached"
        if settings.patience and progress.evaluations_without_gain >= settings.patience:
            return f"the dev loss has not fallen within train.patience ({settings.patience})"
        if self.is_stopped_by_hook:
            return "a hook asked to stop"
        if self.interruption.requested:
            return _INTERRUPTED
        return None

    def may_stop(self) -> bool:
        """Only once this step's checkpoint is written."""
        return self.saved_step == self.progress.step and bool(self.reason_to_stop())

    def check_finite(self, loss: float, name: str) -> None:
        if loss < _MAX_LOSS * sum(self.plan.objective_weights.values()):
            return
        value = "NaN" if math.isnan(loss) else f"{loss:.4g}"
        kept = " The best model so far is unharmed." if self.run.model.exists() else ""
        raise TrainingError(
            f"Training diverged: the {name} is {value} at step {self.progress.step}. Run again "
            f"with a lower train.learning_rate.{kept}"
        )


class LoggingHook(tf.train.SessionRunHook):
    """Counts the steps, and writes rows of metrics to metrics.jsonl and for TensorBoard."""

    def __init__(self, state: RunState) -> None:
        self._state = state

    def begin(self) -> None:
        self._values = logged_values()

    def before_run(self, context: Any) -> Any:
        return tf.train.SessionRunArgs(self._values)

    def after_run(self, context: Any, values: Any) -> None:
        state = self._state
        state.is_stopped_by_hook = context.stop_requested  # the user's hooks run before this one
        means = {name: float(sum(each)) / len(each) for name, each in values.results.items()}
        state.meter.count_step(means)
        state.check_finite(means["loss"], "loss")
        is_logged = state.progress.step % state.plan.config.train.log_every == 0
        if is_logged or state.needs_checkpoint():
            state.record(state.meter.training_row())


class PacingHook(tf.train.SessionRunHook):
    """Ends the learning rate's decay where train.max_minutes will end the run."""

    def __init__(self, state: RunState) -> None:
        self._state = state

    def after_run(self, context: Any, values: Any) -> None:
        state = self._state
        forecast = state.meter.forecast()
        if forecast:
            steps_left, _ = forecast
            state.plan.decay_steps = state.progress.step + steps_left
        if state.needs_checkpoint():  # a resumed run keeps to it
            paced = with_overrides(state.plan.config, {"train.decay_steps": state.plan.decay_steps})
            write_text(state.run.config, config_yaml(paced))


class CheckpointHook(tf.train.SessionRunHook):
    """Saves a checkpoint, scores it on the dev set, and exports it."""

    def __init__(self, state: RunState, export: Export) -> None:
        self._state = state
        self._export = export

    def begin(self) -> None:
        self._weights = exported_weights(self._state.plan.architecture)
        self._saver = tf.train.Saver(max_to_keep=None)

    def after_run(self, context: Any, values: Any) -> None:
        if self._state.needs_checkpoint():
            # The Estimator would take some failures to write for the end of the input.
            with failing_as(TrainingError, self._state.run.checkpoints):
                self._save_and_score(context.session)

    def _save_and_score(self, session: Any) -> None:
        state = self._state
        progress = state.progress
        checkpoint = state.run.checkpoint(progress.step)
        release_freed_memory()
        self._saver.save(session, str(checkpoint), write_meta_graph=False, write_state=False)
        metrics, sample_losses = score_checkpoint(state.plan, checkpoint)
        release_freed_memory()
        loss = metrics["dev_loss"]
        row = {**state.meter.stamp(), **metrics}
        state.check_finite(loss, "dev loss")
        is_compared = state.plan.compares_checkpoints
        is_best = not is_compared or progress.best_loss is None or loss <= progress.best_loss
        if state.reason_to_stop() == _INTERRUPTED and state.run.has_earlier_model():
            is_best = False  # a half-trained model must not replace a whole one
        shown = [loss_text(row, state.plan, is_dev=True)] if state.plan.dev_weights else []
        if is_best:
            progress.best_step = progress.step
            progress.best_loss = loss
            shown.append("the best so far" if is_compared else "saved as the model")
        samples = self._export(session.run(self._weights), row, is_best, sample_losses)
        if is_compared and state.is_scheduled():
            progress.count_evaluation(loss)
        state.record(row)
        if samples:
            state.events.add_text("samples", "\n".join(samples), progress.step)
        state.meter.read_clock()
        state.run.commit_checkpoint(progress, state.plan.config.train.keep_checkpoints)
        state.saved_step = progress.step
        log.info("\n".join([f"Step {progress.step:,}: {'; '.join(shown) or 'saved'}", *samples]))
        state.meter.restart_rate()


def score_checkpoint(plan: Plan, checkpoint: Path) -> tuple[dict[str, Any], np.ndarray]:
    """The dev metrics, and the first few sentences' losses as [sentences, decoders].

    It runs the Estimator's EVAL mode on one device, however many train.
    """
    if not plan.dev_objectives:
        return {"dev_loss": 0}, np.empty((0, 0))
    with TemporaryDirectory() as for_its_own_events:
        estimator = make_estimator(Params(plan.architecture, plan), for_its_own_events)
        found = estimator.evaluate(lambda: eval_input_fn(plan), checkpoint_path=str(checkpoint))
    sample_losses = found.pop(SAMPLE_LOSSES, np.empty((0, 0))).T
    terms = (weight * float(found[f"dev_{name}_loss"]) for name, weight in plan.dev_weights.items())
    metrics: dict[str, Any] = {"dev_loss": sum(terms)}
    for name, value in found.items():
        if name.startswith("dev_") and np.ndim(value):
            metrics[name] = np.trim_zeros(value, "b").astype(float).round(4).tolist()
        elif name.startswith("dev_"):
            metrics[name] = float(value)
    return metrics, sample_losses


class StopHook(tf.train.SessionRunHook):
    """In a cluster, all workers stop when any one does, and all share an interruption."""

    def __init__(
        self, may_stop: Callable[[], bool], interruption: Interruption, is_in_cluster: bool
    ) -> None:
        self._may_stop = may_stop
        self._interruption = interruption
        self._is_in_cluster = is_in_cluster
        self._has_started = False
        self.steps = 0
        self.agreed_to_stop = Event()  # after which the other workers may go

    def begin(self) -> None:
        self._flags = SharedFlags(flags=2) if self._is_in_cluster else None

    def after_create_session(self, session: Any, coordinator: Any) -> None:
        if self._has_started:  # the Estimator has gone back to a checkpoint, and the hooks have not
            raise TrainingError("A worker was lost. Start them all again to resume.")
        self._has_started = True
        if self._all_stop(session):
            coordinator.request_stop()

    def after_run(self, context: Any, values: Any) -> None:
        self.steps += 1
        if self._all_stop(context.session):
            context.request_stop()

    def _all_stop(self, session: Any) -> bool:
        if not self._flags:
            return self._may_stop()
        stop, interrupted = self._flags.share(
            session, self._may_stop(), self._interruption.requested
        )
        if interrupted:
            self._interruption.requested = True
        if stop:
            self.agreed_to_stop.set()
        return bool(stop)
