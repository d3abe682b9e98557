"""The SIF channel (Arora et al. 2017): the weighted mean of the network's first word vectors."""

from __future__ import annotations

import numpy as np

from skipthought.modeling.architecture import NetworkEntry
from skipthought.modeling.channels.base import Channel
from skipthought.modeling.channels.whitening import Whitening
from skipthought.modeling.network import first_embedding
from skipthought.modeling.ops import Ops, Texts
from skipthought.modeling.weights import Source, Tensor

WORD_WEIGHTS = "word_weights"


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
