"""Scores a checkpoint on the dev sentences, by the Estimator's eval and predict modes."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skipthought.backends.tensorflow.compat import estimator, quiet
from skipthought.backends.tensorflow.decoding import Decoding, read_hypotheses
from skipthought.backends.tensorflow.estimators import make_estimator, predict_spec
from skipthought.backends.tensorflow.pairs import Features, pair_batches, source_batches
from skipthought.modeling.architecture import Direction
from skipthought.text.vocab import END
from skipthought.training.estimator.modes import eval_spec
from skipthought.training.objectives.decoders import SAMPLE_LOSSES
from skipthought.training.plan import Plan

_DEV_BATCH_SIZE = 64  # the dev contrastive loss depends on it


class Sample(NamedTuple):
    source: list[int]
    decoded: dict[Direction, list[int]]
    losses: dict[Direction, float]  # on the true neighbours


class DevResult(NamedTuple):
    metrics: dict[str, Any]  # as metrics.jsonl has them
    samples: list[Sample]


class DevEvaluator:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan, self._corpus, self._max_length = plan, plan.corpus, plan.config.data.max_length

        def model_fn(features: Features, mode: str) -> Any:
            if mode == estimator.ModeKeys.EVAL:
                return eval_spec(features, plan)
            greedy = Decoding(plan.architecture.decoders, self._max_length)
            return predict_spec(features, plan.architecture, greedy)

        with quiet():  # on one device, however many train
            self._estimator = make_estimator(model_fn, folder)

    def evaluate(self, checkpoint: Path) -> DevResult:
        corpus, numbers = self._corpus, self._plan.dev_numbers()
        batches = np.split(numbers, range(_DEV_BATCH_SIZE, len(numbers), _DEV_BATCH_SIZE))
        metrics = self._estimator.evaluate(
            lambda: pair_batches(corpus, corpus.dev, lambda: enumerate(batches), self._max_length),
            checkpoint_path=str(checkpoint),
        )
        row: dict[str, Any] = {"dev_loss": 0.0}
        for name, (weight, objective) in self._plan.objectives.items():
            row["dev_loss"] += weight * float(metrics[name])
            row.update(objective.dev_row(float(metrics[name]), metrics))
        if SAMPLE_LOSSES not in metrics:
            return DevResult(row, [])
        return DevResult(row, self._samples(checkpoint, numbers, metrics[SAMPLE_LOSSES].T))

    def _samples(self, checkpoint: Path, numbers: np.ndarray, losses: np.ndarray) -> list[Sample]:
        """The first dev sentences, decoded. `losses` is [sentences, decoders]."""
        rows, _ = self._corpus.dev.locate(numbers[: len(losses)])
        sources = [ids.tolist() for ids in self._corpus.sentences.each(rows, self._max_length)]
        predictions = self._estimator.predict(
            lambda: source_batches(sources, len(sources)), checkpoint_path=str(checkpoint)
        )
        samples = []
        for prediction, source, own in zip(list(predictions), sources, losses.tolist()):
            sample = Sample(source, {}, dict(zip(self._plan.architecture.decoders, own)))
            # The loss is 0 where a document has no such neighbour.
            for direction in filter(sample.losses.get, sample.losses):
                for ids, _ in read_hypotheses(prediction, direction):
                    sample.decoded[direction] = [token for token in ids if token != END]
            samples.append(sample)
        return samples
