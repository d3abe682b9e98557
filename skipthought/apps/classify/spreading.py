"""Guesses the labels of unlabelled rows, by spreading them among neighbours (Zhou et al. 2004)."""

from __future__ import annotations

import math

import numpy as np
from scipy.sparse import csr_matrix

from skipthought.base.reading import in_blocks
from skipthought.base.threads import in_parallel
from skipthought.network.arrays.ops import ArrayOps

_NEIGHBORS = 15
_ROUNDS = 20
_BLOCK = 1000
_SUREST_SHARE = 0.7


def neighbor_graph(vectors: np.ndarray, most_neighbors: int = _NEIGHBORS) -> csr_matrix:
    """[texts, texts]: each row has the weights of a text's nearest, which sum to 1."""
    unit = ArrayOps().normalize(vectors - vectors.mean(axis=0))
    count = len(vectors)
    nearest = min(most_neighbors, count - 1)

    def links(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cosines = unit[rows] @ unit.T
        cosines[np.arange(len(rows)), rows] = -1
        neighbors = np.argpartition(cosines, -nearest, axis=1)[:, -nearest:].copy()
        return neighbors, np.maximum(np.take_along_axis(cosines, neighbors, axis=1), 0) ** 3

    neighbors, weights = zip(*in_parallel(links, in_blocks(np.arange(count), _BLOCK)))
    ends = np.arange(count + 1) * nearest
    graph = csr_matrix(
        (np.vstack(weights).ravel(), np.vstack(neighbors).ravel(), ends), (count, count)
    )
    both_ways = graph + graph.T
    return csr_matrix(both_ways.multiply(1 / np.maximum(both_ways.sum(axis=1), 1e-12)))


def spread(
    graph: csr_matrix, first: np.ndarray, known: np.ndarray, targets: np.ndarray, share: float
) -> np.ndarray:
    """[texts, labels]. Each round, that share of a row's probabilities comes from its neighbours.

    `first` are the probabilities that each has by itself. The `known` rows keep their `targets`.
    """
    chances = first.copy()
    own_part = (1 - share) * first
    for _ in range(_ROUNDS if share else 0):
        chances[known] = targets
        chances = share * (graph @ chances) + own_part
    # A class in a dense place takes too many rows. So each is drawn towards its usual share.
    chances *= np.sqrt(np.sqrt(targets.sum(axis=0)) / np.maximum(chances.mean(axis=0), 1e-9))
    return chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-12)


def surest_rows(chances: np.ndarray) -> np.ndarray:
    """Of each class. The others are wrong too often to learn from."""
    guesses = chances.argmax(axis=1)
    order = np.argsort(-chances.max(axis=1), kind="stable")
    by_class = (order[guesses[order] == label] for label in range(chances.shape[1]))
    return np.concatenate([rows[: math.ceil(_SUREST_SHARE * len(rows))] for rows in by_class])
