"""What every channel has, its whitening, and the two channels that a network gives."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from skipthought.base.devices import module_of, to_cpu
from skipthought.base.threads import one_blas_thread
from skipthought.network.architecture import NetworkEntry
from skipthought.network.network import EMBEDDING, Encoder, Network, first_embedding, take_table
from skipthought.network.ops import Ops, Texts
from skipthought.network.weights import (
    Source,
    Tensor,
    Tensors,
    draw_weights,
    stored_source,
    weight_count,
)

_RIDGE = 0.01
VOCABULARY = "vocab.txt"
TARGET_VOCABULARY = "target-vocab.txt"
UNTRAINED = "untrained"  # names the whitening that fitted the encoder before training
WORD_WEIGHTS = "word_weights"


class Whitening(NamedTuple):
    """Evens out the variances along a channel's axes."""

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


class Channel(ABC):
    name: str  # among the channels of model.json
    entry: str  # the field of the `Manifest` that describes it
    size: int

    @abstractmethod
    def __init__(self, entry: Any, source: Source) -> None: ...

    @abstractmethod
    def vectors(self, ops: Ops, texts: Texts) -> Tensor: ...

    def axes(self) -> np.ndarray:
        """[size, size]: its directions as columns, the strongest first."""
        return np.eye(self.size)

    def untrained(self, source: Source) -> Channel:
        """The channel's control: what it would be without this model's training."""
        return self

    @classmethod
    def declare(cls, entry: Any, source: Source) -> None:
        """Takes every tensor that it stores."""
        cls(entry, source)

    @staticmethod
    def text_files(entry: Any) -> dict[str, int | None]:
        """The channel's files, each with its number of tokens, or None for a tokenizer.json."""
        return {}

    @staticmethod
    def parameter_count(entry: Any) -> int:
        """How many of its numbers were trained."""
        return 0


class ThoughtChannel(Channel):
    name = "thought"
    entry = "network"

    def __init__(self, entry: NetworkEntry, source: Source) -> None:
        self._entry = entry
        shape = entry.shape
        self.size = shape.projection or shape.thought_size
        self.embedding = take_table(source, EMBEDDING, shape, entry.expansion)
        self.encoder = Encoder(shape, source)
        self.whitening = self._take_whitening(source, self.name)

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        thoughts = self.encoder(ops, self.embedding, texts.sentences).thought
        return ops.normalize(ops.average(self.whitening.apply(ops, thoughts), texts.sentences))

    def axes(self) -> np.ndarray:
        """A teacher's directions are in order already."""
        return np.eye(self.size) if self._entry.shape.projection else self.whitening.axes()

    def untrained(self, source: Source) -> Channel:
        """The encoder as training found it, drawn again from its seed."""
        shape = self._entry.shape
        tensors = draw_weights(lambda source: Encoder(shape, source), self._entry.origin.seed)
        xp = module_of(self.embedding.own)
        control = copy.copy(self)
        control.encoder = Encoder(shape, stored_source(tensors, xp.asarray))
        control.embedding = first_embedding(self._entry, source)
        control.whitening = self._take_whitening(source, UNTRAINED)
        return control

    @classmethod
    def declare(cls, entry: NetworkEntry, source: Source) -> None:
        Network(entry.shape, source, entry.expansion)  # with the decoders
        cls(entry, source)._take_whitening(source, UNTRAINED)

    @staticmethod
    def text_files(entry: NetworkEntry) -> dict[str, int | None]:
        sizes = {VOCABULARY: entry.token_count, TARGET_VOCABULARY: entry.shape.target_vocab_size}
        return {name: size for name, size in sizes.items() if size}

    @staticmethod
    def parameter_count(entry: NetworkEntry) -> int:
        return weight_count(lambda source: Network(entry.shape, source))

    def _take_whitening(self, source: Source, name: str) -> Whitening:
        return Whitening.take(source, name, self._entry.shape.thought_size, self.size)


class SifChannel(Channel):
    name = "words"
    entry = "network"

    def __init__(self, entry: NetworkEntry, source: Source) -> None:
        self.size = entry.shape.embedding_size
        self.table = first_embedding(entry, source)
        self.weights = source.take(WORD_WEIGHTS, (entry.token_count,))
        self.whitening = Whitening.take(source, self.name, self.size)

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        # Each word counts once, however often the text repeats it. The whitening is not centred,
        # so the sum has the same direction as the mean.
        total = ops.sum_bag(self.table, self.weights, texts.words, saturation=0.0)
        return self.whitening.apply(ops, total)

    def axes(self) -> np.ndarray:
        return self.whitening.axes()


def with_expanded_words(weights: np.ndarray, count: int) -> np.ndarray:
    """An expanded word is rarer than any word of the corpus, so it has the full weight."""
    return np.append(weights, np.ones(count, np.float32))
