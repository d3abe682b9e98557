"""What every channel has, and the two that a network gives. training/channels.py fits those."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from skipthought.base.devices import module_of
from skipthought.network.architecture import NetworkEntry
from skipthought.network.network import EMBEDDING, Encoder, Network, first_embedding, take_table
from skipthought.network.ops import Ops, Texts
from skipthought.network.weights import Source, Tensor, draw_weights, stored_source, weight_count
from skipthought.network.whitening import Whitening

VOCABULARY = "vocab.txt"
TARGET_VOCABULARY = "target-vocab.txt"
UNTRAINED = "untrained"  # names the whitening that fitted the encoder before training
WORD_WEIGHTS = "word_weights"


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
        """Its control: what it would be without this model's training."""
        return self

    @classmethod
    def declare(cls, entry: Any, source: Source) -> None:
        """Takes every tensor that it stores."""
        cls(entry, source)

    @staticmethod
    def text_files(entry: Any) -> dict[str, int | None]:
        """Its files, each with the number of tokens that it lists, or None for a tokenizer.json."""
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
