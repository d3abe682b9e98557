"""Rows of a bundle's two word tables, for the vocabulary's words and for expanded ones.

`embedding` is what the GRUs read. `word_vectors` is where it started, and is stored only if it
has been trained since. Expanded words have one large table, `extra/vectors`, and a linear map to
each of the two unless they share its space.
"""

from __future__ import annotations

import itertools
from typing import Sequence

import numpy as np

from skipthought.architecture import Weights
from skipthought.text.vocab import SPECIAL_TOKENS


def word_rows(weights: Weights, table: str, ids: np.ndarray) -> np.ndarray:
    table = table if table in weights else "embedding"
    own = weights[table]
    is_extra = ids >= len(own)
    rows = own[np.where(is_extra, 0, ids)]
    if is_extra.any():
        extra = weights["extra/vectors"][ids[is_extra] - len(own)]
        mapping = weights.get(f"extra/to_{table}")  # [size there + 1, size here], the offset last
        rows[is_extra] = extra if mapping is None else extra @ mapping[:-1] + mapping[-1]
    return rows


def distinct_words(sentences: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The ids met, in order, and each token's place among them."""
    ids = np.fromiter(itertools.chain.from_iterable(sentences), np.int64)
    return np.unique(ids, return_inverse=True)


def averaged_words(
    weights: Weights, sentences: Sequence[Sequence[int]], weighted: bool = True
) -> np.ndarray:
    """The mean of each sentence's initial word vectors; zero if it has no known word."""
    words, places = distinct_words(sentences)
    vectors = word_rows(weights, "word_vectors", words)
    shares = (words >= len(SPECIAL_TOKENS)).astype(np.float32)
    if weighted:  # an expanded word is rarer than any in the vocabulary, and keeps its 1
        counted = words < len(weights["word_weights"])
        shares[counted] = weights["word_weights"][words[counted]]
    means = np.zeros((len(sentences), vectors.shape[1]), np.float32)
    for mean, own in zip(means, np.split(places, np.cumsum(list(map(len, sentences))))):
        mean[:] = shares[own] @ vectors[own] / max(1, len(own))
    return means
