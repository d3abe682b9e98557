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
        self.size = shape.thought_size
        self.embedding = take_table(source, EMBEDDING, shape, design.expansion)
        self.encoder = Encoder(shape, source)
        self.whitening = Whitening.take(source, self.name, self.size)

    @classmethod
    def fit(cls, thoughts: np.ndarray) -> Tensors:
        """The channel's own tensors, from the thought vectors of a sample of training sentences."""
        return Whitening.fit(thoughts, _SHRINKAGE, centre=True).tensors(cls.name)

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        thoughts = self.encoder(ops, self.embedding, texts.sentences).thought
        return ops.normalize(ops.average(self.whitening.apply(ops, thoughts), texts.sentences))

    def axes(self) -> np.ndarray:
        return self.whitening.axes()


class UntrainedThoughtChannel(ThoughtChannel):
    """A control: the encoder as training found it, with the whitening that fitted it then."""

    name = "untrained"

    def __init__(self, design: Design, source: Source) -> None:
        self._design, self.size = design, design.shape.thought_size
        self.embedding = first_embedding(design, source)
        self.whitening = Whitening.take(source, self.name, self.size)

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        if not hasattr(self, "encoder"):  # drawing it is slow, and only evaluation needs it
            shape, origin = self._design.shape, self._design.origin
            assert origin
            tensors = drawn(lambda source: Encoder(shape, source), origin.seed)
            self.encoder = Encoder(shape, stored(tensors, module_of(self.embedding.own).asarray))
        return super().vectors(ops, texts)
