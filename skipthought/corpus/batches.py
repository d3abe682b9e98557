"""Which sentences make each batch: a function of the seed and the step, with no state."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from skipthought.corpus.holdout import MAX_DEV_SENTENCES
from skipthought.corpus.store import Corpus, Sentences, Split


class Windows(NamedTuple):
    """Centre sentences with the row before and the row after each."""

    ids: np.ndarray  # [tokens]: every sentence cut to max_length, joined
    lengths: np.ndarray  # [batch, 3], before cutting
    rows: np.ndarray  # [batch, 3]
    spans: np.ndarray  # [batch, 2]: the rows of the centre's document


def read_windows(corpus: Corpus, split: Split, numbers: np.ndarray, max_length: int) -> Windows:
    centres, documents = split.locate(numbers)
    if corpus.targets:
        return _pair_windows(corpus.sentences, corpus.targets.sentences, centres, max_length)
    spans = split.spans[documents].astype(np.int64)
    # A document of one sentence has no neighbours, so the decoders write that sentence itself.
    has_neighbours = spans[:, 1:] - spans[:, :1] > 1
    rows = centres[:, None] + np.where(has_neighbours, [-1, 0, 1], 0)
    stored = np.clip(rows, 0, len(corpus.sentences) - 1)
    return Windows(
        corpus.sentences.read(stored.ravel(), max_length).astype(np.int32),
        corpus.sentences.lengths(stored).astype(np.int32),
        rows.astype(np.int64),
        spans,
    )


def _pair_windows(
    sources: Sentences, targets: Sentences, rows: np.ndarray, max_length: int
) -> Windows:
    """Each pair stands as a document of two sentences, with the source as the centre."""
    pairs = zip(sources.each(rows, max_length), targets.each(rows, max_length))
    lengths = [np.zeros_like(rows), sources.lengths(rows), targets.lengths(rows)]
    return Windows(
        np.concatenate([ids for pair in pairs for ids in pair]).astype(np.int32),
        np.stack(lengths, axis=1).astype(np.int32),
        2 * rows[:, None].astype(np.int64) + [-1, 0, 1],
        2 * rows[:, None].astype(np.int64) + [0, 2],
    )


def training_batch(
    size: int, batch_size: int, seed: int, step: int, stretch: int = 1
) -> np.ndarray:
    """Sentence numbers below `size`. Each epoch takes every one once, in a new order."""
    epochs, places = np.divmod(step * batch_size + np.arange(batch_size, dtype=np.int64), size)
    numbers = places.copy()  # those after the last whole stretch keep their places
    stretches, within = np.divmod(places, stretch)
    for epoch in np.unique(epochs):
        moved = (epochs == epoch) & (stretches < size // stretch)
        shuffled = _shuffled(stretches[moved], size // stretch, [seed, epoch])
        numbers[moved] = shuffled * stretch + within[moved]
    return (numbers + epochs) % size  # shifted, so that stretches end in new places


def dev_sample(size: int, stretch: int = 1) -> np.ndarray:
    return training_batch(size, min(size, MAX_DEV_SENTENCES), seed=0, step=0, stretch=stretch)


def _shuffled(places: np.ndarray, size: int, key: list[int]) -> np.ndarray:
    """Look up places in a permutation of range(size) without storing it: a Feistel network."""
    half_bits = np.uint64(max(1, ((size - 1).bit_length() + 1) // 2))
    half_mask = (np.uint64(1) << half_bits) - np.uint64(1)
    round_keys = np.random.RandomState(key).randint(0, 2**63, 6, dtype=np.uint64)
    values = places.astype(np.uint64)
    pending = np.ones(len(values), bool)
    while pending.any():  # a value past the end goes round again
        left = values[pending] >> half_bits
        right = values[pending] & half_mask
        for round_key in round_keys:
            mixed = (right + round_key) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            left, right = right, left ^ ((mixed >> np.uint64(32)) & half_mask)
        values[pending] = (left << half_bits) | right
        pending = values >= size
    return values.astype(np.int64)
