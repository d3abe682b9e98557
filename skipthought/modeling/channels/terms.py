"""The trained word channel: the weighted sum of the vectors of a text's terms."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skipthought.modeling.architecture import Design
from skipthought.modeling.ops import Bag, Ops, Table, Texts
from skipthought.modeling.weights import Source, Tensor, Tensors
from skipthought.system.devices import module_of

SATURATION = 1.5  # a term counts count / (count + this) times, as in BM25
OWN, TAUGHT, TERM_WEIGHTS = "terms", "terms/taught", "terms/weights"
# Beside a teacher's block of length 1, the model's own block grows with the rare terms that a text
# holds, up to this length. So meaning decides between short sentences, and exact matches count more
# for passages. Nearly all passages reach it, or the cosine would favour the short ones.
_MOST_OWN_LENGTH = 1.6


class TermVectors(NamedTuple):
    """A row's values are whole numbers times its scale. Eight bits keep a large table small."""

    whole: Tensor  # [rows, size]
    scales: Tensor  # [rows]

    @classmethod
    def take(cls, source: Source, scope: str, rows: int, size: int) -> TermVectors:
        whole = source.take(f"{scope}/vectors", (rows, size), dtype="int8")
        return cls(whole, source.take(f"{scope}/scales", (rows,)))

    @staticmethod
    def tensors(scope: str, vectors: np.ndarray) -> Tensors:
        scales = np.maximum(np.abs(vectors).max(axis=1), 1e-12) / 127
        return {
            f"{scope}/vectors": np.round(vectors / scales[:, None]).astype(np.int8),
            f"{scope}/scales": scales.astype(np.float32),
        }


class TermsChannel:
    def __init__(self, design: Design, source: Source) -> None:
        assert design.terms
        self._shape = shape = design.terms
        self.size, self.taught = shape.size + shape.taught_size, None
        self.own = TermVectors.take(source, OWN, shape.rows, shape.size)
        self.weights = source.take(TERM_WEIGHTS, (shape.rows,))  # how rare each term is
        if shape.taught_size:
            self.taught = TermVectors.take(source, TAUGHT, shape.rows, shape.taught_size)

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        own = self.sums(ops, texts.terms, self.own)
        if not self.taught:
            return ops.normalize(own)
        own = ops.normalize(own, shortest=1.0)
        taught = ops.normalize(self.sums(ops, texts.terms, self.taught))
        return ops.normalize(ops.join([own, taught], [_MOST_OWN_LENGTH, 1.0]))

    def sums(self, ops: Ops, bag: Bag, table: TermVectors) -> Tensor:
        return ops.sum_bag(Table(table.whole), self.weights * table.scales, bag, SATURATION)

    def axes(self) -> np.ndarray:
        """Each table has its strongest directions first. The two tables take turns."""
        ranks = [*range(self._shape.size), *range(self._shape.taught_size)]
        return np.eye(self.size)[:, np.argsort(ranks, kind="stable")]


class UntrainedTermsChannel(TermsChannel):
    """A control: random vectors for the same terms, which is a random projection of TF-IDF."""

    _is_drawn = False

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        if not self._is_drawn:  # drawing it is slow, and only evaluation needs it
            xp, random = module_of(self.weights), np.random.RandomState(0)
            whole = random.randint(-127, 128, (self._shape.rows, self.size), np.int8)
            self.own, self.taught, self._is_drawn = TermVectors(xp.asarray(whole), 1.0), None, True
        return super().vectors(ops, texts)
