"""The word vectors that training started from, weighted as in SIF (Arora et al. 2017)."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from skipthought.modeling.architecture import Design
from skipthought.modeling.channels.whitening import Whitening
from skipthought.modeling.network import EMBEDDING, WORD_VECTORS, take_table
from skipthought.modeling.ops import Ops, Table, Texts
from skipthought.modeling.weights import Source, Tensor, Tensors
from skipthought.text.vocab import SPECIAL_TOKENS, word_shares

WORD_WEIGHTS = "word_weights"
_SIF_CONSTANT = 0.01
_SHRINKAGE = 0.2


class AveragedWordsChannel:
    name = "words"

    def __init__(self, design: Design, source: Source) -> None:
        self.size = design.shape.embedding_size
        self.table = first_embedding(design, source)
        self.weights = source.take(WORD_WEIGHTS, (design.token_count,))
        self.whitening = Whitening.take(source, self.name, self.size)

    @classmethod
    def fit(
        cls, embedding: np.ndarray, counts: np.ndarray, sample: Sequence[Sequence[int]]
    ) -> Tensors:
        """The channel's own tensors, from the words' counts and a sample of training sentences."""
        weights = (_SIF_CONSTANT / (_SIF_CONSTANT + word_shares(counts))).astype(np.float32)
        weights[: len(SPECIAL_TOKENS)] = 0
        distinct = (sorted(set(sentence)) for sentence in sample)
        means = np.stack([weights[ids] @ embedding[ids] / max(1, len(ids)) for ids in distinct])
        whitening = Whitening.fit(means, _SHRINKAGE, centre=False)
        return {WORD_WEIGHTS: weights, **whitening.tensors(cls.name)}

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        # Each word counts once, however often the text repeats it. The whitening is not centred,
        # so the sum has the same direction as the mean.
        total = ops.sum_bag(self.table, self.weights, texts.words, saturation=0.0)
        return self.whitening.apply(ops, total)

    def axes(self) -> np.ndarray:
        return self.whitening.axes()


def first_embedding(design: Design, source: Source) -> Table:
    name = WORD_VECTORS if design.origin and design.origin.embedding_was_trained else EMBEDDING
    return take_table(source, name, design.shape, design.expansion)


def with_expanded_words(weights: np.ndarray, count: int) -> np.ndarray:
    """An expanded word is rarer than any word of the corpus, so it has the full weight."""
    return np.append(weights, np.ones(count, np.float32))
