"""The GRU on arrays."""

from __future__ import annotations

import itertools
from typing import Iterator, Sequence

import numpy as np

from skipthought.architecture import Gru


def gru_step(gru: Gru, inputs: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The next state [rows, size]. `inputs` [rows, 3 * size] is all that the gates get besides."""
    size = hidden.shape[1]
    own = hidden @ gru.recurrent if hidden.any() else np.zeros_like(inputs)
    gates = _squash(own[:, : 2 * size] + inputs[:, : 2 * size], 1)
    candidate = own[:, 2 * size :] + gru.recurrent_bias
    candidate *= gates[:, :size]
    candidate += inputs[:, 2 * size :]
    candidate = _squash(candidate, 2)
    candidate -= 1
    state = hidden - candidate
    state *= gates[:, size:]
    state += candidate
    return state


def _squash(values: np.ndarray, scale: int) -> np.ndarray:
    """scale * sigmoid(scale * x), in place. At 2 it is tanh + 1, and faster than NumPy's tanh."""
    values *= -scale
    with np.errstate(over="ignore"):  # infinity gives the right result, 0
        np.exp(values, out=values)
    values += 1
    return np.divide(scale, values, out=values)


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
