"""The GRU on arrays."""

from __future__ import annotations

import itertools
from typing import Iterator, Sequence

import numpy as np

from skipthought.architecture import Gru


def gru_step(gru: Gru, inputs: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The next state [rows, size]. `inputs` [rows, 3 * size] is all that the gates get besides."""
    size = hidden.shape[1]
    own = hidden @ gru.recurrent
    gates = own[:, : 2 * size] + inputs[:, : 2 * size]
    # sigmoid(x) = (1 + tanh(x / 2)) / 2, which cannot overflow
    gates *= 0.5
    np.tanh(gates, out=gates)
    gates += 1
    gates *= 0.5
    candidate = own[:, 2 * size :] + gru.recurrent_bias
    candidate *= gates[:, :size]
    candidate += inputs[:, 2 * size :]
    np.tanh(candidate, out=candidate)
    state = hidden - candidate
    state *= gates[:, size:]
    state += candidate
    return state


def word_products(gru: Gru, embedded: np.ndarray) -> np.ndarray:
    products = embedded @ gru.input
    products += gru.input_bias
    return products


def by_step(sentences: Sequence[Sequence[int]]) -> Iterator[np.ndarray]:
    """Each position's ids. The sentences come longest first, so those still going are a prefix."""
    lengths = np.array([len(sentence) for sentence in sentences])
    ids = np.fromiter(itertools.chain.from_iterable(sentences), np.int64)
    starts = np.cumsum(lengths) - lengths
    for position in range(lengths[0]):
        yield ids[starts[lengths > position] + position]
