"""A query's cosines with every passage: exact ones, or quick ones from a copy in eight bits."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np

from skipthought.base.compiling import compiled

_ERROR_IN_DEVIATIONS = 6  # of the rounding's noise, which fewer than one cosine in 10**8 exceeds


class Cosines(NamedTuple):
    values: np.ndarray  # [passages]
    mean: float  # of the live passages' exact cosines
    spread: float  # their standard deviation
    error: float = 0.0  # how far a value may be from the exact one


def mean_and_spread(values: np.ndarray) -> tuple[float, float]:
    mean = values.mean()
    centred = values - mean
    return float(mean), float(np.sqrt(np.einsum("i,i", centred, centred) / len(values)))


class Sketch:
    """The passages' vectors in eight bits. Reading memory is most of a scan, and this is a quarter.

    Their mean and covariance give the exact mean and spread of a query's cosines, with no scan.
    """

    def __init__(self, blocks: Sequence[np.ndarray], live: np.ndarray) -> None:
        """`blocks` are [passages, dimension] each, and `live` goes through them all."""
        ends = np.cumsum(list(map(len, blocks))).tolist()
        parts = [slice(end - len(block), end) for block, end in zip(blocks, ends)]
        size = blocks[0].shape[1]
        self._quantized = np.empty((len(live), size), np.int8)
        self._scales = np.empty(len(live), np.float32)
        total = np.zeros(size)
        products = np.zeros((size, size))
        for block, part in zip(blocks, parts):
            self._scales[part] = np.maximum(np.abs(block).max(axis=1), 1e-12) / 127
            self._quantized[part] = np.rint(block / self._scales[part, None])
            live_vectors = block[live[part]]
            total += live_vectors.sum(axis=0, dtype=float)
            products += live_vectors.T @ live_vectors
        count = live.sum()
        self._mean = total / count
        self._covariance = products / count - np.outer(self._mean, self._mean)
        self._error = _ERROR_IN_DEVIATIONS * float(self._scales.max()) / 12**0.5

    def scan(self, query: np.ndarray) -> Cosines:
        values = np.empty(len(self._scales), np.float32)
        compiled(_products)(self._quantized, self._scales, query, values)
        variance = max(0.0, query @ self._covariance @ query)
        error = self._error * float(np.linalg.norm(query))
        return Cosines(values, float(self._mean @ query), float(variance) ** 0.5, error)


def _products(rows: np.ndarray, scales: np.ndarray, query: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(rows)):
        total = np.float32(0)
        for column in range(len(query)):
            total += np.float32(rows[row, column]) * query[column]
        values[row] = total * scales[row]
