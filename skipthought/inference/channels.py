"""The sentence vector: the thought vector and the weighted word vectors, whitened and joined."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from skipthought.architecture import Weights
from skipthought.bundle.contents import Bundle
from skipthought.devices import module_of
from skipthought.inference.encoder import thought_vectors
from skipthought.inference.words import averaged_words

SHORTEST = 1e-12  # a vector shorter than this is not stretched to unit length


class Whitening(NamedTuple):
    mean: np.ndarray  # [size]
    matrix: np.ndarray  # [size, size]

    @classmethod
    def fit(cls, vectors: np.ndarray, shrinkage: float, centre: bool) -> Whitening:
        """`shrinkage` times the mean variance is added to every variance, so weak axes stay weak.

        A small sample cannot tell its weak axes apart, and gets more.
        """
        count, size = vectors.shape
        mean = vectors.mean(axis=0)
        covariance = (vectors - mean).T @ (vectors - mean) / count
        with threadpool_limits(1):  # LAPACK's threads wait for each other by spinning
            variances, axes = np.linalg.eigh(covariance)
        variances = np.maximum(variances, 0)
        variances += (shrinkage + size / count) * variances.mean() + 1e-12
        return cls(mean * centre, (axes / np.sqrt(variances)) @ axes.T)

    @classmethod
    def named(cls, channel: str, weights: Weights) -> Whitening:
        return cls(*(weights[f"whitening/{channel}/{field}"] for field in cls._fields))

    def entries(self, channel: str) -> Weights:
        return {f"whitening/{channel}/{field}": value for field, value in self._asdict().items()}

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        return unit_length((vectors - self.mean) @ self.matrix)


def sentence_vectors(
    bundle: Bundle, sentences: Sequence[Sequence[int]], batch_size: int | None
) -> np.ndarray:
    """Of unit length. A cosine is the channels' cosines, averaged by their shares."""
    share = bundle.channels.word_share
    thoughts = thought_vectors(bundle.architecture, bundle.weights, sentences, batch_size)
    whitened = Whitening.named("thought", bundle.weights).apply(thoughts)
    if not share:
        return whitened
    words = word_channel(bundle.weights, sentences)
    channels = [(1 - share) ** 0.5 * whitened, share**0.5 * words]
    return unit_length(module_of(words).hstack(channels))


def word_channel(weights: Weights, sentences: Sequence[Sequence[int]]) -> np.ndarray:
    return Whitening.named("words", weights).apply(sif_vectors(weights, sentences))


def sif_vectors(weights: Weights, sentences: Sequence[Sequence[int]]) -> np.ndarray:
    """Each word counts once, however often its sentence repeats it."""
    return averaged_words(weights, [sorted(set(sentence)) for sentence in sentences])


def unit_length(vectors: np.ndarray) -> np.ndarray:
    xp = module_of(vectors)
    lengths = xp.sqrt((vectors * vectors).sum(axis=1, keepdims=True))
    return vectors / xp.maximum(lengths, np.float32(SHORTEST))
