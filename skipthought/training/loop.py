"""What happens between steps: logging, checkpoints, evaluation, and deciding to stop."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from skipthought.bundle.saving import save_bundles
from skipthought.cluster import Cluster
from skipthought.console import duration, log
from skipthought.corpus.batches import training_batch_size
from skipthought.corpus.store import Corpus
from skipthought.errors import TrainingError
from skipthought.graph.compat import RUNTIME
from skipthought.graph.dev import DevEvaluator, DevResult
from skipthought.graph.events import tensorboard_events
from skipthought.run import Run
from skipthought.signals import Interruption
from skipthought.text.tokens import Tokenizer
from skipthought.training.bundler import Bundler
from skipthought.training.memory import release_freed_memory, reusing_large_blocks
from skipthought.training.meter import Meter
from skipthought.training.plan import Plan
from skipthought.training.preparation import Prepared

_MAX_LOSS = 700  # the perplexity would overflow


class TrainingLoop:
    def __init__(self, run: Run, plan: Plan, prepared: Prepared, cluster: Cluster | None) -> None:
        self.interruption = Interruption()
        self._cluster = cluster
        self._run, self._plan, self._prepared = run, plan, prepared
        self._settings = plan.config.train
        self._tokenizer = Tokenizer(plan.config.data.tokenizer, plan.config.data.lowercase)
        self._bundler = Bundler(plan, prepared)
        self._progress = run.progress()
        self._meter = Meter(plan, self._progress, training_batch_size(plan.config, prepared.corpus))
        self._steps = plan.steps(prepared, cluster)
        self._dev = DevEvaluator(plan.config, plan.architecture, prepared.corpus, run.checkpoints)
        self._saved_step = self._progress.step

    def run(self) -> None:
        progress = self._progress
        reason = self._reason_to_stop()
        if reason:
            log.info(f"Nothing to train: the run is at step {progress.step:,}, and {reason}.")
            if self._cluster:  # the others are waiting to hear it
                self._steps.run(self._run.checkpoints, progress.step, self)
            return
        self._run.discard_after(progress.step)
        # It costs memory, and only the full softmax makes such blocks at every step.
        reuse = reusing_large_blocks() if self._settings.softmax == "full" else nullcontext()
        events = tensorboard_events(self._run.checkpoints, progress.step)
        with reuse, self.interruption.listening(), self._meter.running(), events as self._show:
            self._steps.run(self._run.checkpoints, progress.step, self)
        log.info(
            f"Stopped at step {progress.step:,} after {duration(progress.seconds)}: "
            f"{self._reason_to_stop()}. The best model, from step {progress.best_step:,}, is in "
            f"{self._run.model}"
        )

    def after_step(self, loss: float) -> None:
        self._meter.count_step(loss)
        step = self._progress.step
        self._check_finite(loss, "loss")
        scheduled = step % self._plan.checkpoint_every == 0
        if scheduled or self._reason_to_stop() or step % self._settings.log_every == 0:
            self._record(self._meter.training_row())
        if scheduled or self._reason_to_stop():
            self._checkpoint(scheduled)

    def is_done(self) -> bool:
        """Only ever at a checkpoint."""
        return 0 < self._saved_step == self._progress.step and bool(self._reason_to_stop())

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

    def _checkpoint(self, scheduled: bool) -> None:
        progress = self._progress
        checkpoint = self._run.checkpoint(progress.step)
        release_freed_memory()
        self._steps.save(checkpoint)
        dev = self._dev.evaluate(checkpoint)
        release_freed_memory()
        loss = dev.metrics["dev_loss"]
        self._check_finite(loss, "dev loss")
        is_best = progress.best_loss is None or loss <= progress.best_loss
        row = {**self._meter.stamp(), **dev.metrics}
        if is_best:
            progress.best_step, progress.best_loss = progress.step, loss
            save_bundles(
                [self._bundler.bundle(self._steps.weights(), row, RUNTIME)], self._run.model
            )
        if scheduled and (progress.loss_to_beat is None or loss < progress.loss_to_beat):
            progress.loss_to_beat, progress.evaluations_without_gain = loss, 0
        elif scheduled:
            progress.evaluations_without_gain += 1
        self._record(row)
        self._meter.read_clock()
        self._run.commit_checkpoint(progress)
        self._saved_step = progress.step
        self._log_evaluation(dev, is_best)
        self._meter.restart_rate()

    def _check_finite(self, loss: float, name: str) -> None:
        if not loss < _MAX_LOSS:
            kept = " The best model so far is unharmed." if self._run.model.exists() else ""
            raise TrainingError(
                f"Training diverged: the {name} is {loss:.4g} at step {self._progress.step}. Run "
                f"again with a lower train.learning_rate.{kept}".replace(" nan ", " NaN ")
            )

    def _record(self, row: dict[str, Any]) -> None:
        self._run.add_metrics(row)
        self._show(row)

    def _log_evaluation(self, dev: DevResult, is_best: bool) -> None:
        corpus = self._prepared.corpus

        def text(ids: list[int], side: Corpus = corpus.decoded) -> str:
            return self._tokenizer.detokenize(side.vocabulary.spell(ids))

        lines = [
            f"Step {self._progress.step:,}: dev loss {dev.metrics['dev_loss']:.3f}"
            + (f", perplexity {dev.metrics['dev_perplexity']:.1f}" if dev.samples else "")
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
