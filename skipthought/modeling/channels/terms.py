"""The trained word channel: the weighted sum of the vectors of a text's terms."""

from __future__ import annotations

import numpy as np

from skipthought.modeling.architecture import Design
from skipthought.modeling.ops import Bag, Ops, Table, Texts
from skipthought.modeling.weights import Source, Tensor, Tensors
from skipthought.system.devices import module_of

SATURATION = 1.5  # a term counts count / (count + this) times, as in BM25
_VECTORS, _SCALES, _WEIGHTS = "terms/vectors", "terms/scales", "terms/weights"


class TermsChannel:
    def __init__(self, design: Design, source: Source) -> None:
        assert design.terms
        rows, self.size = design.terms.rows, design.terms.size
        # A row's values are these whole numbers times its scale.
        self.table = source.take(_VECTORS, (rows, self.size), dtype="int8")
        self.scales = source.take(_SCALES, (rows,))
        self.weights = source.take(_WEIGHTS, (rows,))  # how rare each term is

    @staticmethod
    def tensors(vectors: np.ndarray, weights: np.ndarray) -> Tensors:
        """What is stored for these rows. Eight bits a number keep a large table small."""
        scales = np.maximum(np.abs(vectors).max(axis=1), 1e-12) / 127
        return {
            _VECTORS: np.round(vectors / scales[:, None]).astype(np.int8),
            _SCALES: scales.astype(np.float32),
            _WEIGHTS: weights.astype(np.float32),
        }

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        return ops.normalize(self.sums(ops, texts.terms))

    def sums(self, ops: Ops, bag: Bag) -> Tensor:
        return ops.sum_bag(Table(self.table), self.weights * self.scales, bag, SATURATION)

    def axes(self) -> np.ndarray:
        return np.eye(self.size)  # training ends by rotating the strongest to the front


class UntrainedTermsChannel(TermsChannel):
    """A control: random vectors for the same terms, which is a random projection of TF-IDF."""

    _is_drawn = False

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        if not self._is_drawn:  # drawing it is slow, and only evaluation needs it
            xp, random = module_of(self.table), np.random.RandomState(0)
            self.table = xp.asarray(random.randint(-127, 128, self.table.shape, np.int8))
            self.scales, self._is_drawn = 1.0, True
        return super().vectors(ops, texts)
