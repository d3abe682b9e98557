"""Rows of a bundle's two word tables, for the vocabulary's words and for expanded ones.

`embedding` is what the GRUs read. `word_vectors` is where it started, and is stored only if it
has been trained since. Expanded words have one large table, `extra/vectors`, and a linear map to
each of the two unless they share its space.
"""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np

from skipthought.architecture import Weights
from skipthought.bundle.contents import Bundle
from skipthought.devices import module_of, to_cpu
from skipthought.inference.packing import Packed
from skipthought.inference.workers import longest_first
from skipthought.text.vocab import SPECIAL_TOKENS

_CPU_BATCH = 256


class Tables(NamedTuple):
    """With a row for every token, expanded ones too."""

    embedding: np.ndarray
    word_vectors: np.ndarray | None  # if they differ from the embedding, and are used
    word_weights: np.ndarray


def whole_tables(bundle: Bundle) -> Tables:
    weights, ids = bundle.weights, np.arange(len(bundle.vocabulary))
    differ = bundle.channels.embedding_was_trained and bundle.channels.word_share
    return Tables(
        word_rows(weights, "embedding", ids),
        word_rows(weights, "word_vectors", ids) if differ else None,
        channel_weights(weights, ids),
    )


def word_rows(weights: Weights, table: str, ids: np.ndarray) -> np.ndarray:
    table = table if table in weights else "embedding"
    own = weights[table]
    xp, is_extra = module_of(own), ids >= len(own)
    rows = own[xp.asarray(np.where(is_extra, 0, ids))]
    if is_extra.any():
        extra = weights["extra/vectors"][xp.asarray(ids[is_extra] - len(own))]
        mapping = weights.get(f"extra/to_{table}")  # [size there + 1, size here], the offset last
        mapped = extra if mapping is None else extra @ mapping[:-1] + mapping[-1]
        rows[xp.asarray(np.flatnonzero(is_extra))] = mapped
    return rows


def channel_weights(weights: Weights, ids: np.ndarray) -> np.ndarray:
    """Each word's weight in the word channel. An expanded word is rarer than any, and has 1."""
    known = np.append(to_cpu(weights["word_weights"]), np.float32(1))
    return known[np.minimum(ids, len(known) - 1)]


def averaged_words(
    weights: Weights, sentences: Sequence[Sequence[int]], weighted: bool = True
) -> np.ndarray:
    """The mean of each sentence's initial word vectors; zero if it has no known word."""
    xp = module_of(weights["embedding"])
    packed = Packed(sentences, xp)
    words = packed.words
    shares = channel_weights(weights, words) if weighted else words >= len(SPECIAL_TOKENS)
    vectors = word_rows(weights, "word_vectors", words) * xp.asarray(shares[:, None], xp.float32)
    sums = xp.empty((len(sentences), vectors.shape[1]), xp.float32)
    for rows in longest_first(packed.lengths, _CPU_BATCH if xp is np else max(1, len(sentences))):
        total = xp.zeros((len(rows), vectors.shape[1]), xp.float32)
        for places in packed.by_step(rows):
            total[: len(places)] += vectors[places]
        sums[xp.asarray(rows)] = total
    return sums / xp.asarray(np.maximum(packed.lengths, 1)[:, None], xp.float32)
