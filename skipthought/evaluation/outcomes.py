"""One encoder's scores on one task, and how much they would vary with other examples."""

from __future__ import annotations

from typing import Callable, NamedTuple

import numpy as np

RESAMPLES = 1000


class Outcome(NamedTuple):
    """Every metric but MSE is × 100. The first is the task's main one."""

    scores: dict[str, float]
    # The main score on bootstrap resamples. Every encoder gets the same ones, so they subtract.
    resampled: np.ndarray

    @property
    def main(self) -> float:
        return next(iter(self.scores.values()))


def mean_outcome(by_example: dict[str, np.ndarray]) -> Outcome:
    """For metrics that are the mean of a value from 0 to 1 for each example."""
    main = next(iter(by_example.values()))
    return Outcome(
        {name: 100 * float(values.mean()) for name, values in by_example.items()},
        resampled(lambda rows: 100 * float(main[rows].mean()), len(main)),
    )


def resampled(score: Callable[[np.ndarray], float], size: int) -> np.ndarray:
    random = np.random.RandomState(size)
    return np.array([score(random.randint(0, size, size)) for _ in range(RESAMPLES)])
