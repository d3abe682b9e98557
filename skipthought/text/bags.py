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
        keys, places = np.unique((owners.astype(np.int64) << _ID_BITS) + ids, return_inverse=True)
        counts = np.bincount(places, repeats)
        sizes = np.bincount(keys >> _ID_BITS, minlength=texts)
        return cls(keys & ((1 << _ID_BITS) - 1), counts, sizes)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Every range(start, start + length), joined."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
