"""A checkpoint on the dev sentences, by the Estimator's eval and predict modes."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skipthought.architecture import Architecture, Direction
from skipthought.config.schema import Config
from skipthought.corpus.batches import dev_sample, stretch_length
from skipthought.corpus.store import Corpus
from skipthought.graph import inputs, modes
from skipthought.graph.compat import estimator, quiet
from skipthought.graph.decoding import Decoding, read_hypotheses
from skipthought.graph.network import Network
from skipthought.text.vocab import END

_DEV_BATCH_SIZE = 64  # the dev contrastive loss depends on it


class Sample(NamedTuple):
    source: list[int]
    decoded: dict[Direction, list[int]]
    losses: dict[Direction, float]  # on the true neighbours


class DevResult(NamedTuple):
    metrics: dict[str, Any]  # as metrics.jsonl has them
    samples: list[Sample]


class DevEvaluator:
    def __init__(
        self, config: Config, architecture: Architecture, corpus: Corpus, folder: Path
    ) -> None:
        self._config, self._architecture, self._corpus = config, architecture, corpus
        self._max_length = max_length = config.data.max_length
        self._dev_numbers = dev_sample(len(corpus.dev), stretch_length(config))

        def model_fn(features: inputs.Features, mode: str) -> Any:
            if mode == estimator.ModeKeys.EVAL:
                return modes.eval_spec(features, architecture, config)
            greedy = Decoding(architecture.decoders, max_length)
            return modes.predict_spec(features, Network(architecture), greedy)

        with quiet():  # on one device, however many train
            self._estimator = modes.make_estimator(model_fn, folder)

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
