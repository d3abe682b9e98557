"""Ids to thought vectors."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from skipthought.architecture import Architecture, Gru, Weights
from skipthought.inference.gru import by_step, gru_step, word_products
from skipthought.inference.words import distinct_words, word_rows
from skipthought.inference.workers import in_parallel, longest_first
from skipthought.text.vocab import END

_BATCH_SIZE = 256


def thought_vectors(
    architecture: Architecture, weights: Weights, sentences: Sequence[Sequence[int]]
) -> np.ndarray:
    """[sentences, thought]: each pooling in turn, and within it forward before backward."""
    ended = [[*sentence, END] for sentence in sentences]
    readings = [
        _read(
            Gru.named(f"encoder/{reading}", weights),
            weights,
            ended if reading == "forward" else [sentence[::-1] for sentence in ended],
            architecture.pooling,
        )
        for reading in architecture.encoders
    ]
    return np.concatenate(readings, axis=2).reshape(len(ended), architecture.thought_size)


def token_states(
    architecture: Architecture, weights: Weights, sentences: Sequence[Sequence[int]]
) -> np.ndarray:
    """What attention reads: [sentences, longest + 1, hidden], with zeros past each </s>."""
    lengths = np.array([len(sentence) + 1 for sentence in sentences])
    ids = np.full((len(sentences), lengths.max()), END)
    for row, sentence in zip(ids, sentences):
        row[: len(sentence)] = sentence
    words, places = np.unique(ids.ravel(), return_inverse=True)
    readings = []
    for reading in architecture.encoders:
        gru = Gru.named(f"encoder/{reading}", weights)
        products = word_products(gru, word_rows(weights, "embedding", words))
        states = np.zeros((*ids.shape, gru.recurrent.shape[0]), np.float32)
        state = states[:, 0].copy()
        for position in range(ids.shape[1])[:: 1 if reading == "forward" else -1]:
            live = lengths > position
            inputs = products[places.reshape(ids.shape)[live, position]]
            states[live, position] = state[live] = gru_step(gru, inputs, state[live])
        readings.append(states)
    return np.concatenate(readings, axis=2)


def _read(
    gru: Gru, weights: Weights, sentences: list[list[int]], poolings: Sequence[str]
) -> np.ndarray:
    """[sentences, poolings, size]"""
    size = gru.recurrent.shape[0]
    # Each word's input product is made once, and only for the words met.
    words, _ = distinct_words(sentences)
    products = word_products(gru, word_rows(weights, "embedding", words))
    pooled = np.empty((len(sentences), len(poolings), size), np.float32)

    def read_batch(rows: np.ndarray) -> None:
        batch = [sentences[row] for row in rows]
        last = np.zeros((len(rows), size), np.float32)
        total, peak = np.zeros_like(last), np.full_like(last, -np.inf)
        for ids in by_step(batch):
            live = len(ids)
            last[:live] = state = gru_step(gru, products[np.searchsorted(words, ids)], last[:live])
            if "mean" in poolings:
                total[:live] += state
            if "max" in poolings:
                np.maximum(peak[:live], state, out=peak[:live])
        total /= np.array([[len(sentence)] for sentence in batch], np.float32)
        pools = {"last": last, "mean": total, "max": peak}
        pooled[rows] = np.stack([pools[name] for name in poolings], axis=1)

    in_parallel(read_batch, longest_first(sentences, _BATCH_SIZE))
    return pooled
