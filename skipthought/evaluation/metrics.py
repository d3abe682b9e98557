"""An encoder's scores on a task, and how much they would vary with other examples."""

from __future__ import annotations

from typing import Any, Callable, Dict, NamedTuple

import numpy as np

Metric = Callable[[np.ndarray, np.ndarray], float]
RESAMPLES = 1000
LEAST_EXAMPLES = 10  # resampling fewer says nothing of how a score would vary
NO_INTERVAL = (-100.0, 100.0)  # of a task with fewer


def share_right(right: np.ndarray) -> Outcome:
    return mean_outcome({"accuracy": right})


def correlation_outcome(
    metrics: dict[str, Metric], gold: np.ndarray, guesses: np.ndarray
) -> Outcome:
    main = next(iter(metrics.values()))
    return Outcome(
        {name: metric(gold, guesses) for name, metric in metrics.items()},
        resampled(lambda rows: main(gold[rows], guesses[rows]), len(gold)),
    )


def pearson(gold: np.ndarray, predictions: np.ndarray) -> float:
    """0 where either side is constant."""
    if np.ptp(gold) == 0 or np.ptp(predictions) == 0:
        return 0.0
    return 100 * float(np.corrcoef(gold, predictions)[0, 1])


def spearman(gold: np.ndarray, predictions: np.ndarray) -> float:
    from scipy.stats import rankdata  # slow to import, and an export scores nothing

    # Rounded, so that the cosines of identical pairs tie whatever their last bits.
    return pearson(rankdata(gold), rankdata(predictions.round(5)))


def mean_squared_error(gold: np.ndarray, predictions: np.ndarray) -> float:
    return float(np.mean((gold - predictions) ** 2))


class Outcome(NamedTuple):
    """Every metric but MSE is × 100. The first is the task's main one."""

    scores: dict[str, float]
    # The main score on bootstrap resamples. Every encoder gets the same ones, so they subtract.
    resampled: np.ndarray

    @property
    def main(self) -> float:
        return next(iter(self.scores.values()))


Outcomes = Dict[str, Outcome]  # by task


def difference(model: Outcome, control: Outcome) -> dict[str, Any]:
    """The difference of the main scores, with its 95% interval by a paired bootstrap."""
    gaps = model.resampled - control.resampled
    interval = np.array(NO_INTERVAL) if np.isnan(gaps).any() else np.percentile(gaps, [2.5, 97.5])
    return {
        "difference": round(model.main - control.main, 3),
        "interval": interval.round(3).tolist(),
    }


def mean_of_tasks(metric: str, outcomes: list[Outcome]) -> Outcome:
    mean = float(np.mean([outcome.main for outcome in outcomes]))
    return Outcome({metric: mean}, np.mean([outcome.resampled for outcome in outcomes], axis=0))


def mean_outcome(by_example: dict[str, np.ndarray]) -> Outcome:
    """The outcome of metrics that are the mean of a value from 0 to 1 for each example."""
    main = next(iter(by_example.values()))
    return Outcome(
        {name: 100 * float(values.mean()) for name, values in by_example.items()},
        resampled(lambda rows: 100 * float(main[rows].mean()), len(main)),
    )


def resampled(score: Callable[[np.ndarray], float], size: int) -> np.ndarray:
    if size < LEAST_EXAMPLES:
        return np.full(RESAMPLES, np.nan)
    random = np.random.RandomState(size)
    return np.array([score(random.randint(0, size, size)) for _ in range(RESAMPLES)])
