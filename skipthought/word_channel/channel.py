"""The word channel: the weighted sum of the vectors of a text's terms."""

from __future__ import annotations

import copy
from typing import NamedTuple

import numpy as np
from pydantic import Field

from skipthought.base.devices import module_of
from skipthought.base.schemas import Section
from skipthought.network.channels import Channel
from skipthought.network.ops import Bag, Ops, Table, Texts
from skipthought.network.weights import Source, Tensor, Tensors

TERMS = "terms.txt"
SATURATION = 1.5  # a term counts count / (count + this) times, as in BM25
OWN = "terms"
DISTILLED = "terms/taught"
TERM_WEIGHTS = "terms/weights"
# Beside a teacher's block of length 1, the trained block grows with the rare terms that a text
# holds, up to this length. So meaning decides between short sentences, and exact matches count more
# for passages. Nearly all passages reach it, or the cosine would favour the short ones.
_MAX_TRAINED_LENGTH = 1.6


class TermShape(Section):
    """The table of a trained word channel."""

    known: int = Field(ge=1)
    spare_rows: int = Field(ge=1)  # the hash buckets, which all other terms share
    size: int = Field(ge=1)
    version: int = Field(default=1, ge=1)  # of the rules that give a text's terms
    taught_size: int = Field(default=0, ge=0)  # of a second table, distilled from a teacher

    @property
    def rows(self) -> int:
        return self.known + self.spare_rows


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


class WordChannel(Channel):
    name = entry = "terms"

    def __init__(self, entry: TermShape, source: Source) -> None:
        self._shape = entry
        self.size = entry.size + entry.taught_size
        self.own = TermVectors.take(source, OWN, entry.rows, entry.size)
        self.weights = source.take(TERM_WEIGHTS, (entry.rows,))  # each term's idf, times its kind's
        self.distilled = None
        if entry.taught_size:
            self.distilled = TermVectors.take(source, DISTILLED, entry.rows, entry.taught_size)

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        trained = self.sums(ops, texts.terms, self.own)
        if not self.distilled:
            return ops.normalize(trained)
        trained = ops.normalize(trained, shortest=1.0)
        distilled = ops.normalize(self.sums(ops, texts.terms, self.distilled))
        return ops.normalize(ops.join([trained, distilled], [_MAX_TRAINED_LENGTH, 1.0]))

    def sums(self, ops: Ops, bag: Bag, table: TermVectors) -> Tensor:
        return ops.sum_bag(Table(table.whole), self.weights * table.scales, bag, SATURATION)

    def axes(self) -> np.ndarray:
        """Each table has its strongest directions first. The two tables take turns."""
        ranks = [*range(self._shape.size), *range(self._shape.taught_size)]
        return np.eye(self.size)[:, np.argsort(ranks, kind="stable")]

    def untrained(self, source: Source) -> Channel:
        """Random vectors for the same terms, which is a random projection of TF-IDF."""
        whole = np.random.RandomState(0).randint(-127, 128, (self._shape.rows, self.size), np.int8)
        control = copy.copy(self)
        control.own = TermVectors(module_of(self.weights).asarray(whole), 1.0)
        control.distilled = None
        return control

    @staticmethod
    def text_files(entry: TermShape) -> dict[str, int | None]:
        return {TERMS: entry.known}

    @staticmethod
    def parameter_count(entry: TermShape) -> int:
        return entry.rows * (entry.size + entry.taught_size)
