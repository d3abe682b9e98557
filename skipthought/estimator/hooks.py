"""What happens after each step, in this order: logging, checkpoints, and deciding to stop."""

from __future__ import annotations

import math
from threading import Event
from typing import Any, Callable, Dict

from skipthought.backends.tensorflow.compat import failing_as, quiet, tf
from skipthought.estimator.dev import DevEvaluator
from skipthought.estimator.distribution import Ballot
from skipthought.estimator.meter import Meter
from skipthought.estimator.model_fn import network_variables
from skipthought.estimator.plan import Plan
from skipthought.modeling.weights import Tensors
from skipthought.storage.run import Run
from skipthought.system.console import log
from skipthought.system.errors import TrainingError
from skipthought.system.memory import release_freed_memory
from skipthought.system.signals import Interruption

Export = Callable[[Tensors, Dict[str, Any]], None]  # takes the weights, and their dev metrics

_MAX_LOSS = 700  # for each unit of the objectives' weights; the perplexity would overflow
_SHOWN_METRICS = {
    "dev_loss": "dev loss {:.3f}",
    "dev_accuracy": "the network's accuracy {:.1%}",
    "dev_perplexity": "perplexity {:.1f}",
    "dev_teacher_cosine": "cosine with the teacher {:.3f}",
}


class RunState:
    """How far a run has come. The hooks share it."""

    def __init__(self, run: Run, plan: Plan) -> None:
        self.run = run
        self.plan = plan
        self.interruption = Interruption()
        self.progress = run.progress()
        self.saved_step = self.progress.step
        self.meter = Meter(plan, self.progress)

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
        if self.interruption.requested:
            return "it was interrupted; run the same command to resume"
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
        with quiet(), tf.Graph().as_default():  # the writer refuses to start in eager mode
            self._events = tf.summary.FileWriter(str(state.run.checkpoints))
        # TensorBoard drops the events that a killed run wrote after this step.
        restart = tf.SessionLog(status=tf.SessionLog.START)
        self._events.add_session_log(restart, state.progress.step + 1)

    def begin(self) -> None:
        self._loss = tf.get_collection(tf.GraphKeys.LOSSES)[-1]  # the Estimator puts it there

    def before_run(self, context: Any) -> Any:
        return tf.train.SessionRunArgs(self._loss)

    def after_run(self, context: Any, values: Any) -> None:
        state = self._state
        loss = float(values.results)
        state.meter.count_step(loss)
        state.check_finite(loss, "loss")
        is_logged = state.progress.step % state.plan.config.train.log_every == 0
        if is_logged or state.needs_checkpoint():
            self.record(state.meter.training_row())

    def record(self, row: dict[str, Any]) -> None:
        self._state.run.add_metrics(row)
        summary = tf.Summary()
        for name, value in row.items():
            if isinstance(value, list):
                for position, item in enumerate(value, 1):
                    summary.value.add(tag=f"{name}/{position:02}", simple_value=item)
            elif name != "step":
                summary.value.add(tag=name, simple_value=value)
        with failing_as(TrainingError, self._state.run.checkpoints):
            self._events.add_summary(summary, row["step"])
            self._events.flush()

    def close(self) -> None:
        self._events.close()


class CheckpointHook(tf.train.SessionRunHook):
    """Saves a checkpoint, scores it on the dev set, and exports it if it is the best so far."""

    def __init__(self, state: RunState, logging: LoggingHook, export: Export) -> None:
        self._state = state
        self._logging = logging
        self._export = export
        self._dev = DevEvaluator(state.plan, state.run.checkpoints)

    def begin(self) -> None:
        self._weights = network_variables(self._state.plan.architecture)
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
        metrics, samples = self._dev.evaluate(checkpoint)
        release_freed_memory()
        loss = metrics["dev_loss"]
        row = {**state.meter.stamp(), **metrics}
        state.check_finite(loss, "dev loss")
        shown = [form.format(row[name]) for name, form in _SHOWN_METRICS.items() if row.get(name)]
        is_compared = not state.plan.is_cross_validated  # then no row is held out to compare on
        if not is_compared or progress.best_loss is None or loss <= progress.best_loss:
            progress.best_step = progress.step
            progress.best_loss = loss
            self._export(session.run(self._weights), row)
            shown.append("the best so far" if is_compared else "saved as the model")
        if is_compared and state.is_scheduled():
            progress.count_evaluation(loss)
        self._logging.record(row)
        state.meter.read_clock()
        state.run.commit_checkpoint(progress)
        state.saved_step = progress.step
        log.info("\n".join([f"Step {progress.step:,}: {', '.join(shown)}", *samples]))
        state.meter.restart_rate()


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
        self._ballot = Ballot(flags=2) if self._is_in_cluster else None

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
        if not self._ballot:
            return self._may_stop()
        stop, interrupted = self._ballot.cast(
            session, self._may_stop(), self._interruption.requested
        )
        if interrupted:
            self._interruption.requested = True
        if stop:
            self.agreed_to_stop.set()
        return bool(stop)
