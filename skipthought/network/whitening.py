"""Whitening, which evens out the variances along a channel's axes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skipthought.base.devices import to_cpu
from skipthought.base.threads import one_blas_thread
from skipthought.network.ops import Ops
from skipthought.network.weights import Source, Tensor, Tensors

_RIDGE = 0.01


class Whitening(NamedTuple):
    mean: Tensor  # [size]
    matrix: Tensor  # [size, size], or [size, a teacher's size]

    @classmethod
    def fit(cls, vectors: np.ndarray, shrinkage: float, centre: bool) -> Whitening:
        """`shrinkage` times the mean variance is added to every variance, so weak axes stay weak.

        A small sample cannot tell its weak axes apart, and gets more.
        """
        count, size = vectors.shape
        mean = vectors.mean(axis=0)
        covariance = (vectors - mean).T @ (vectors - mean) / count
        with one_blas_thread():  # LAPACK's threads wait for each other by spinning
            variances, axes = np.linalg.eigh(covariance)
        variances = np.maximum(variances, 0)
        variances += (shrinkage + size / count) * variances.mean() + 1e-12
        return cls(mean if centre else np.zeros_like(mean), (axes / np.sqrt(variances)) @ axes.T)

    @classmethod
    def ridge(cls, vectors: np.ndarray, targets: np.ndarray) -> Whitening:
        """In place of whitening, the linear map that best predicts a teacher's vectors."""
        count, size = vectors.shape
        gram = (vectors.T @ vectors).astype(float)
        ridge = _RIDGE * np.trace(gram) / count + 1e-9
        with one_blas_thread():
            matrix = np.linalg.solve(gram + ridge * np.eye(size), vectors.T @ targets)
        return cls(np.zeros(size, np.float32), matrix.astype(np.float32))

    @classmethod
    def take(cls, source: Source, channel: str, size: int, outputs: int = 0) -> Whitening:
        mean, matrix = cls._names(channel)
        return cls(source.take(mean, (size,)), source.take(matrix, (size, outputs or size)))

    def tensors(self, channel: str) -> Tensors:
        return dict(zip(self._names(channel), self))

    def apply(self, ops: Ops, vectors: Tensor) -> Tensor:
        return ops.normalize(ops.project(vectors, self.mean, self.matrix))

    def axes(self) -> np.ndarray:
        """The strongest first: those are the ones that whitening shrinks most."""
        with one_blas_thread():
            return np.linalg.eigh(to_cpu(self.matrix))[1]

    @classmethod
    def _names(cls, channel: str) -> list[str]:
        return [f"whitening/{channel}/{field}" for field in cls._fields]
