"""Bags of ids, which say how often each id occurs in each text, and BM25's weights for them."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple, Sequence

import numpy as np

K1 = 1.5
B = 0.75


class Bag(NamedTuple):
    ids: np.ndarray  # [entries]: each text's distinct ids, text after text
    counts: np.ndarray  # [entries]
    sizes: np.ndarray  # [texts]: how many entries each text has

    @classmethod
    def of(cls, texts: Sequence[Sequence[int]]) -> Bag:
        ids = np.fromiter(itertools.chain.from_iterable(texts), np.int64)
        return cls.counted(ids, np.fromiter(map(len, texts), np.int64))

    @classmethod
    def counted(cls, ids: np.ndarray, lengths: np.ndarray) -> Bag:
        """`ids` stand text after text, with repeats, and `lengths` says how many each text has."""
        bits = int(ids.max(initial=0)).bit_length()
        kind = np.int32 if len(lengths) << bits < 2**31 else np.int64  # which sorts far faster
        firsts = (np.arange(len(lengths) + 1) << bits).astype(kind)
        keys = np.repeat(firsts[:-1], lengths)
        keys += ids.astype(kind)
        keys.sort()
        is_new = np.ones(len(keys) + 1, bool)
        np.not_equal(keys[1:], keys[:-1], out=is_new[1:-1])
        bounds = np.flatnonzero(is_new)
        keys = keys[bounds[:-1]]
        ids = (keys & ((1 << bits) - 1)).astype(np.int64)
        return cls(ids, np.diff(bounds), np.diff(keys.searchsorted(firsts)))

    def owners(self) -> np.ndarray:
        """[entries]: the text that each stands in."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def joined(self, other: Bag) -> Bag:
        """Each text's entries of both. The two have no id in common."""
        order = np.argsort(np.append(self.owners(), other.owners()), kind="stable")
        ids = np.append(self.ids, other.ids)
        counts = np.append(self.counts, other.counts)
        return Bag(ids[order], counts[order], self.sizes + other.sizes)

    def shares(self, weights: np.ndarray, saturation: float, unit: bool = False) -> np.ndarray:
        """[entries]: weight * count / (count + saturation). `unit` scales each text's to 1."""
        shares = weights[self.ids] * self.counts / (self.counts + saturation)
        if not unit:
            return shares
        owners = self.owners()
        return shares / np.maximum(np.sqrt(np.bincount(owners, shares**2)), 1e-12)[owners]


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Every range(start, start + length), joined."""
    joined = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    joined += np.arange(len(joined))
    return joined


def idf(texts: int, texts_with_term: Any) -> Any:
    return np.log(1 + (texts - texts_with_term + 0.5) / (texts_with_term + 0.5))


def damping(relative_lengths: np.ndarray) -> np.ndarray:
    """A term counts count / (count + this) times in a text of that length, over the mean length."""
    return K1 * (1 - B + B * relative_lengths)


def bm25_weights(counts: Any, idfs: np.ndarray, mean_length: float) -> np.ndarray:
    """[entries], of a CSR matrix of counts, [texts, terms]."""
    lengths = np.repeat(np.asarray(counts.sum(axis=1))[:, 0], np.diff(counts.indptr))
    return counts.data / (counts.data + damping(lengths / mean_length)) * idfs[counts.indices]
