"""Scores a checkpoint on the dev sentences, by the Estimator's EVAL and PREDICT modes."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterator

import numpy as np

from skipthought.backends.tensorflow.compat import quiet
from skipthought.estimator.decoders import Decoding, read_hypotheses
from skipthought.estimator.input_fn import eval_input_fn, predict_input_fn
from skipthought.estimator.model_fn import Params, make_estimator
from skipthought.estimator.objectives.decoders import SAMPLE_LOSSES
from skipthought.estimator.plan import Plan
from skipthought.text.vocab import END


class DevEvaluator:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan = plan
        shape = plan.architecture
        greedy = Decoding(shape.decoders, plan.config.data.max_length)
        with quiet():  # on one device, however many train
            self._estimator = make_estimator(Params(shape, plan, decoding=greedy), folder)

    def evaluate(self, checkpoint: Path) -> tuple[dict[str, Any], list[str]]:
        """The entries for metrics.jsonl, and lines for the log that show a few decodings."""
        plan = self._plan
        metrics = self._estimator.evaluate(
            lambda: eval_input_fn(plan), checkpoint_path=str(checkpoint)
        )
        # A classifier's best checkpoint is the one that classifies best.
        is_scored_on_labels = plan.labelled and not plan.is_cross_validated
        weights = {"labels": 1.0} if is_scored_on_labels else plan.objective_weights
        if plan.is_cross_validated:
            del metrics["dev_accuracy"]  # of no rows
        row: dict[str, Any] = {
            "dev_loss": sum(weight * float(metrics[name]) for name, weight in weights.items())
        }
        for name, value in metrics.items():
            if name.startswith("dev_") and np.ndim(value):
                row[name] = np.trim_zeros(value, "b").astype(float).round(4).tolist()
            elif name.startswith("dev_"):
                row[name] = float(value)
        if SAMPLE_LOSSES not in metrics:
            return row, []
        return row, list(self._samples(checkpoint, metrics[SAMPLE_LOSSES].T))

    def _samples(self, checkpoint: Path, losses: np.ndarray) -> Iterator[str]:
        """The first dev sentences, decoded. `losses` is [sentences, decoders]."""
        plan = self._plan
        corpus = plan.corpus
        tokenizer = corpus.tokenizer
        rows, _ = corpus.dev.locate(plan.dev_numbers()[: len(losses)])
        sources = plan.source_ids(rows)
        predictions = self._estimator.predict(
            lambda: predict_input_fn(sources, len(sources)), checkpoint_path=str(checkpoint)
        )
        for prediction, source, source_losses in zip(list(predictions), sources, losses):
            yield f"  {tokenizer.detokenize(corpus.vocabulary.spell(source))}"
            for direction, loss in zip(plan.architecture.decoders, source_losses):
                if not loss:  # its document has no such neighbour
                    continue
                side = "output:" if corpus.targets else f"{direction}:"
                for ids, _ in read_hypotheses(prediction, direction):
                    words = corpus.decoded.vocabulary.spell(each for each in ids if each != END)
                    text = tokenizer.detokenize(words)
                    yield f"    {side:9} {text}  [loss on the true one: {loss:.2f}]"
