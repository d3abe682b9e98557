"""The thought channel: the encoder's output for each sentence, whitened and then averaged."""

from __future__ import annotations

import copy

import numpy as np

from skipthought.modeling.architecture import NetworkEntry
from skipthought.modeling.channels.base import Channel
from skipthought.modeling.channels.whitening import Whitening
from skipthought.modeling.network import EMBEDDING, Encoder, Network, first_embedding, take_table
from skipthought.modeling.ops import Ops, Texts
from skipthought.modeling.weights import Source, Tensor, draw_weights, stored_source, weight_count
from skipthought.system.devices import module_of

VOCABULARY = "vocab.txt"
TARGET_VOCABULARY = "target-vocab.txt"
UNTRAINED = "untrained"  # names the whitening that fitted the encoder before training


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
