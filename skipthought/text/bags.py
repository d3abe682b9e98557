"""Bags of ids: how often each id occurs in each text."""

from __future__ import annotations

import itertools
from typing import NamedTuple, Sequence

import numpy as np

_ID_BITS = 32


class Bag(NamedTuple):
    ids: np.ndarray  # [entries]: each text's distinct ids, text after text
    counts: np.ndarray  # [entries]
    sizes: np.ndarray  # [texts]: how many entries each text has

    @classmethod
    def of(cls, texts: Sequence[Sequence[int]]) -> Bag:
        ids = np.fromiter(itertools.chain.from_iterable(texts), np.int64)
        owners = np.repeat(np.arange(len(texts)), np.fromiter(map(len, texts), np.int64))
        return cls.counted(owners, ids, len(texts))

    @classmethod
    def counted(
        cls, owners: np.ndarray, ids: np.ndarray, texts: int, repeats: np.ndarray | None = None
    ) -> Bag:
        """`owners` has the text in which each of `ids` stands, and `repeats` how many times."""
        keys = (owners.astype(np.int64) << _ID_BITS) + ids
        # Sorting the keys themselves is several times as fast as finding their order.
        keys = np.sort(keys if repeats is None else np.repeat(keys, repeats))
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        keys, counts = keys[starts], np.diff(starts, append=len(keys))
        sizes = np.bincount(keys >> _ID_BITS, minlength=texts)
        return cls(keys & ((1 << _ID_BITS) - 1), counts, sizes)

    def joined(self, other: Bag) -> Bag:
        """Each text's entries of both. The two have no id in common."""
        texts = np.arange(len(self.sizes))
        owners = np.concatenate([np.repeat(texts, self.sizes), np.repeat(texts, other.sizes)])
        order = np.argsort(owners, kind="stable")
        ids, counts = np.append(self.ids, other.ids), np.append(self.counts, other.counts)
        return Bag(ids[order], counts[order], self.sizes + other.sizes)

    def shares(self, weights: np.ndarray, saturation: float, unit: bool = False) -> np.ndarray:
        """[entries]: weight * count / (count + saturation). `unit` scales each text's to 1."""
        shares = weights[self.ids] * self.counts / (self.counts + saturation)
        if not unit:
            return shares
        owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return shares / np.maximum(np.sqrt(np.bincount(owners, shares**2)), 1e-12)[owners]


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Every range(start, start + length), joined."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
