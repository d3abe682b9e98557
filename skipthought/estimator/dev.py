"""Scores a checkpoint on the dev sentences, by the Estimator's EVAL mode."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from skipthought.estimator.input_fn import eval_input_fn
from skipthought.estimator.model_fn import Params, make_estimator
from skipthought.estimator.objectives import SAMPLE_LOSSES
from skipthought.estimator.plan import Plan


class DevScores(NamedTuple):
    metrics: dict[str, Any]  # the entries for metrics.jsonl
    sample_losses: np.ndarray  # [sentences, decoders], of the first few; 0 with no such neighbour


def score_checkpoint(plan: Plan, checkpoint: Path) -> DevScores:
    """On one device, however many train."""
    if not plan.dev_objectives:
        return DevScores({"dev_loss": 0}, np.empty((0, 0)))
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
    return DevScores(metrics, sample_losses)
