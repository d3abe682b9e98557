"""What happens between steps: logging, checkpoints, evaluation, and deciding to stop."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from typing import Any

from skipthought.backends.tensorflow.compat import RUNTIME
from skipthought.corpus.store import Corpus
from skipthought.storage.run import Run
from skipthought.storage.saving import save_bundles
from skipthought.system.console import duration, log
from skipthought.system.errors import TrainingError
from skipthought.system.memory import release_freed_memory, reusing_large_blocks
from skipthought.system.signals import Interruption
from skipthought.training.bundler import Bundler
from skipthought.training.cluster import Cluster
from skipthought.training.estimator.dev import DevEvaluator, DevResult
from skipthought.training.estimator.events import tensorboard_events
from skipthought.training.estimator.stepping import Step, place_training, run_steps
from skipthought.training.meter import Meter
from skipthought.training.plan import Plan

_MAX_LOSS = 700  # for each unit of the objectives' weights; the perplexity would overflow


class TrainingLoop:
    def __init__(self, run: Run, plan: Plan, bundler: Bundler, cluster: Cluster | None) -> None:
        self.interruption = Interruption()
        self._run, self._plan, self._settings = run, plan, plan.config.train
        self._placement = place_training(plan, cluster)
        self._bundler = bundler
        self._progress = run.progress()
        self._meter = Meter(plan, self._progress)
        self._dev = DevEvaluator(plan, run.checkpoints)

    def run(self) -> None:
        progress, checkpoints = self._progress, self._run.checkpoints
        steps = partial(
            run_steps, self._plan, self._placement, checkpoints, progress.step, self.interruption
        )
        reason = self._reason_to_stop()
        if reason:
            log.info(f"Nothing to train: the run is at step {progress.step:,}, and {reason}.")
            if self._placement.cluster:  # the other workers are waiting to hear it
                steps(None)
            return
        self._run.discard_after(progress.step)
        # Reusing large allocations speeds up the full softmax, at a cost in peak memory.
        reuse = reusing_large_blocks() if self._settings.softmax == "full" else nullcontext()
        events = tensorboard_events(checkpoints, progress.step)
        with reuse, self.interruption.listening(), self._meter.running(), events as self._show:
            steps(self._after_step)
        log.info(
            f"Stopped at step {progress.step:,} after {duration(progress.seconds)}: "
            f"{self._reason_to_stop()}. The best model, from step {progress.best_step:,}, is in "
            f"{self._run.model}"
        )

    def _after_step(self, step: Step) -> bool:
        """Returns True once a stop is due and its checkpoint is written."""
        self._meter.count_step(step.loss)
        self._check_finite(step.loss, "loss")
        is_scheduled = self._progress.step % self._plan.checkpoint_every == 0
        is_logged = self._progress.step % self._settings.log_every == 0
        if is_scheduled or is_logged or self._reason_to_stop():
            self._record(self._meter.training_row())
        if not is_scheduled and not self._reason_to_stop():
            return False
        self._checkpoint(step, is_scheduled)
        return bool(self._reason_to_stop())

    def _reason_to_stop(self) -> str | None:
        progress, settings = self._progress, self._settings
        if self._plan.last_step and progress.step >= self._plan.last_step:
            limit = "max_steps" if self._plan.last_step == settings.max_steps else "max_epochs"
            return f"train.{limit} is reached"
        if settings.max_minutes and progress.seconds >= 60 * settings.max_minutes:
            return "train.max_minutes is reached"
        if settings.patience and progress.evaluations_without_gain >= settings.patience:
            return f"the dev loss has not fallen within train.patience ({settings.patience})"
        if self.interruption.requested:
            return "it was interrupted; run the same command to resume"
        return None

    def _checkpoint(self, step: Step, scheduled: bool) -> None:
        progress = self._progress
        checkpoint = self._run.checkpoint(progress.step)
        release_freed_memory()
        step.save(checkpoint)
        dev = self._dev.evaluate(checkpoint)
        release_freed_memory()
        loss = dev.metrics["dev_loss"]
        self._check_finite(loss, "dev loss")
        is_best = progress.best_loss is None or loss <= progress.best_loss
        row = {**self._meter.stamp(), **dev.metrics}
        if is_best:
            progress.best_step, progress.best_loss = progress.step, loss
            save_bundles([self._bundler.bundle(step.weights(), row, RUNTIME)], self._run.model)
        if scheduled and (progress.loss_to_beat is None or loss < progress.loss_to_beat):
            progress.loss_to_beat, progress.evaluations_without_gain = loss, 0
        elif scheduled:
            progress.evaluations_without_gain += 1
        self._record(row)
        self._meter.read_clock()
        self._run.commit_checkpoint(progress)
        self._log_evaluation(dev, is_best)
        self._meter.restart_rate()

    def _check_finite(self, loss: float, name: str) -> None:
        if not loss < _MAX_LOSS * sum(weight for weight, _ in self._plan.objectives.values()):
            kept = " The best model so far is unharmed." if self._run.model.exists() else ""
            raise TrainingError(
                f"Training diverged: the {name} is {loss:.4g} at step {self._progress.step}. Run "
                f"again with a lower train.learning_rate.{kept}".replace(" nan ", " NaN ")
            )

    def _record(self, row: dict[str, Any]) -> None:
        self._run.add_metrics(row)
        self._show(row)

    def _log_evaluation(self, dev: DevResult, is_best: bool) -> None:
        corpus, tokenizer = self._plan.corpus, self._plan.corpus.tokenizer

        def text(ids: list[int], side: Corpus = corpus.decoded) -> str:
            return tokenizer.detokenize(side.vocabulary.spell(ids))

        cosine = dev.metrics.get("dev_teacher_cosine")
        lines = [
            f"Step {self._progress.step:,}: dev loss {dev.metrics['dev_loss']:.3f}"
            + (f", perplexity {dev.metrics['dev_perplexity']:.1f}" if dev.samples else "")
            + (f", cosine with the teacher {cosine:.3f}" if cosine else "")
            + (", the best so far" if is_best else "")
        ]
        for sample in dev.samples:
            lines.append(f"  {text(sample.source, corpus)}")
            lines += [
                f"    {'target:' if corpus.targets else side + ':':9} {text(ids)}  "
                f"[loss on the true one: {sample.losses[side]:.2f}]"
                for side, ids in sample.decoded.items()
            ]
        log.info("\n".join(lines))
