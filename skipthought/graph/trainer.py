"""The Estimator of one run, as the training loop uses it."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any, Callable, NamedTuple

import numpy as np

from skipthought.architecture import Architecture, Direction, Weights
from skipthought.config.schema import Config
from skipthought.corpus.batches import dev_sample, stretch_length
from skipthought.corpus.store import Corpus
from skipthought.errors import TrainingError
from skipthought.graph import inputs, modes
from skipthought.graph.compat import estimator, quiet, tf
from skipthought.graph.decoding import Decoding, read_hypotheses
from skipthought.graph.network import Network
from skipthought.text.vocab import END

_DEV_BATCH_SIZE = 32  # bounds the memory of the full softmax


class Sample(NamedTuple):
    source: list[int]
    decoded: dict[Direction, list[int]]
    losses: dict[Direction, float]  # on the true neighbours


class DevResult(NamedTuple):
    metrics: dict[str, Any]  # as metrics.jsonl has them
    samples: list[Sample]


class Trainer:
    def __init__(
        self,
        config: Config,
        architecture: Architecture,
        corpus: Corpus,
        folder: Path,
        first_weights: Callable[[], Weights],
    ) -> None:
        self._config, self._architecture, self._corpus = config, architecture, corpus
        self._max_length = max_length = config.data.max_length
        self._dev_numbers = dev_sample(len(corpus.dev), stretch_length(config))

        def model_fn(features: inputs.Features, mode: str) -> Any:
            if mode == estimator.ModeKeys.TRAIN:
                return modes.train_spec(
                    features, architecture, config, corpus.decoded.counts, first_weights
                )
            if mode == estimator.ModeKeys.EVAL:
                return modes.eval_spec(features, architecture, config)
            greedy = Decoding(architecture.decoders, max_length)
            return modes.predict_spec(features, Network(architecture), greedy, first_weights)

        with quiet():
            self._estimator = modes.make_estimator(model_fn, folder)

    def train(self, first_step: int, after_step: Callable[[float], bool]) -> None:
        """Step until `after_step`, given the loss, returns False. It may call the methods below."""
        config = self._config
        batch_size, folder = config.train.batch_size, self._estimator.model_dir
        self._hook = _StepHook(after_step)
        try:
            with quiet():
                with tf.Graph().as_default():  # the writer refuses to start in eager mode
                    self._events = tf.summary.FileWriter(folder)
                with closing(self._events):
                    # TensorBoard drops the events that a killed run wrote after this step.
                    restart = tf.SessionLog(status=tf.SessionLog.START)
                    self._events.add_session_log(restart, first_step + 1)
                    self._estimator.train(
                        lambda: inputs.training_input(
                            self._corpus,
                            batch_size,
                            self._max_length,
                            config.seed,
                            first_step,
                            stretch_length(config),
                        ),
                        hooks=[self._hook],
                    )
        except tf.errors.OpError as error:  # a full disk, too little memory, a damaged checkpoint
            lines = [line.strip() for line in error.message.splitlines() if line.strip()]
            raise TrainingError(f"TensorFlow failed in {folder}: {' '.join(lines[:3])}") from error

    def save(self, checkpoint: Path) -> None:
        hook = self._hook
        hook.saver.save(hook.session, str(checkpoint), write_meta_graph=False, write_state=False)

    def weights(self) -> Weights:
        variables = {variable.op.name: variable for variable in self._hook.variables}
        return self._hook.session.run(
            {name: variables[name] for name in self._architecture.shapes()}
        )

    def summarize(self, row: dict[str, Any]) -> None:
        """Show a row of metrics in TensorBoard."""
        summary = tf.Summary()
        for name, value in row.items():
            if isinstance(value, list):
                for position, item in enumerate(value, 1):
                    summary.value.add(tag=f"{name}/{position:02}", simple_value=item)
            elif name != "step":
                summary.value.add(tag=name, simple_value=value)
        self._events.add_summary(summary, row["step"])
        self._events.flush()

    def evaluate(self, checkpoint: Path) -> DevResult:
        corpus, numbers, max_length = self._corpus, self._dev_numbers, self._max_length
        metrics = self._estimator.evaluate(
            lambda: inputs.dev_input(corpus, numbers, _DEV_BATCH_SIZE, max_length),
            checkpoint_path=str(checkpoint),
        )
        weights = self._config.objective.model_dump()
        losses = {name: float(metrics[name]) for name, weight in weights.items() if weight}
        row: dict[str, Any] = {
            "dev_loss": sum(weights[name] * loss for name, loss in losses.items())
        }
        if "contrastive" in losses:
            row["dev_contrastive_loss"] = losses["contrastive"]
        if "decoders" not in losses:
            return DevResult(row, [])
        row["dev_perplexity"] = float(np.exp(losses["decoders"]))
        by_position = np.trim_zeros(metrics["by_position"], "b")
        row["dev_loss_by_position"] = by_position.astype(float).round(4).tolist()
        return DevResult(row, self._samples(checkpoint, metrics["by_sample"].T))

    def _samples(self, checkpoint: Path, losses: np.ndarray) -> list[Sample]:
        """The first dev sentences, decoded. `losses` is [sentences, decoders]."""
        rows, _ = self._corpus.dev.locate(self._dev_numbers[: len(losses)])
        sources = [ids.tolist() for ids in self._corpus.sentences.each(rows, self._max_length)]
        predictions = self._estimator.predict(
            lambda: inputs.source_input(sources, len(sources)), checkpoint_path=str(checkpoint)
        )
        samples = []
        for prediction, source, own in zip(list(predictions), sources, losses.tolist()):
            sample = Sample(source, {}, dict(zip(self._architecture.decoders, own)))
            # The loss is 0 where a document has no such neighbour.
            for direction in filter(sample.losses.get, sample.losses):
                for ids, _ in read_hypotheses(prediction, direction):
                    sample.decoded[direction] = [token for token in ids if token != END]
            samples.append(sample)
        return samples


class _StepHook(estimator.SessionRunHook):
    def __init__(self, after_step: Callable[[float], bool]) -> None:
        self._after_step = after_step

    def begin(self) -> None:
        self.variables = tf.global_variables()
        self.saver = tf.train.Saver(max_to_keep=None)
        self._loss = tf.get_collection(tf.GraphKeys.LOSSES)[-1]  # the Estimator puts it there

    def after_create_session(self, session: Any, coordinator: Any) -> None:
        self.session = session

    def before_run(self, context: Any) -> Any:
        return estimator.SessionRunArgs(self._loss)

    def after_run(self, context: Any, values: Any) -> None:
        if not self._after_step(float(values.results)):
            context.request_stop()
