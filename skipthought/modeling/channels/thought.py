"""The thought channel: the encoder's output for each sentence, whitened and then averaged."""

from __future__ import annotations

import numpy as np

from skipthought.modeling.architecture import Design
from skipthought.modeling.channels.averaged_words import first_embedding
from skipthought.modeling.channels.whitening import Whitening
from skipthought.modeling.network import EMBEDDING, Encoder, take_table
from skipthought.modeling.ops import Ops, Texts
from skipthought.modeling.weights import Source, Tensor, Tensors, drawn, stored
from skipthought.system.devices import module_of

_SHRINKAGE = 3.0


class ThoughtChannel:
    name = "thought"

    def __init__(self, design: Design, source: Source) -> None:
        shape = design.shape
        self.size, self._is_taught = shape.projection or shape.thought_size, bool(shape.projection)
        self.embedding = take_table(source, EMBEDDING, shape, design.expansion)
        self.encoder = Encoder(shape, source)
        self.whitening = Whitening.take(source, self.name, shape.thought_size, self.size)

    @classmethod
    def fit(cls, thoughts: np.ndarray, targets: np.ndarray | None = None) -> Tensors:
        """The channel's own tensors, from the thought vectors of a sample of training sentences.

        `targets` are a teacher's vectors of them, whose strongest directions come first.
        """
        if targets is not None:
            return Whitening.towards(thoughts, targets).tensors(cls.name)
        return Whitening.fit(thoughts, _SHRINKAGE, centre=True).tensors(cls.name)

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        thoughts = self.encoder(ops, self.embedding, texts.sentences).thought
        return ops.normalize(ops.average(self.whitening.apply(ops, thoughts), texts.sentences))

    def axes(self) -> np.ndarray:
        return np.eye(self.size) if self._is_taught else self.whitening.axes()


class UntrainedThoughtChannel(ThoughtChannel):
    """A control: the encoder as training found it, with the whitening that fitted it then."""

    name = "untrained"

    def __init__(self, design: Design, source: Source) -> None:
        self._design, shape = design, design.shape
        self.size, self._is_taught = shape.projection or shape.thought_size, bool(shape.projection)
        self.embedding = first_embedding(design, source)
        self.whitening = Whitening.take(source, self.name, shape.thought_size, self.size)

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        if not hasattr(self, "encoder"):  # drawing it is slow, and only evaluation needs it
            shape, origin = self._design.shape, self._design.origin
            assert origin
            tensors = drawn(lambda source: Encoder(shape, source), origin.seed)
            self.encoder = Encoder(shape, stored(tensors, module_of(self.embedding.own).asarray))
        return super().vectors(ops, texts)
