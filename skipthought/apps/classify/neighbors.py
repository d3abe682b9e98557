"""Methods that go by which texts are near each other: their graph, label spreading and k-means."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from skipthought.base.reading import in_blocks
from skipthought.base.threads import in_parallel, one_openmp_thread
from skipthought.network.arrays.ops import ArrayOps

_NEIGHBORS = 15
_ROUNDS = 20
_BLOCK = 1000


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
    graph: csr_matrix,
    first: np.ndarray,
    share: float,
    rounds: int = _ROUNDS,
    known: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Label spreading (Zhou et al. 2004). `first` is each text's own [texts, labels].

    Each round, that share of a text's probabilities comes from its neighbours. The `known` rows
    keep their targets.
    """
    probabilities = first.copy()
    own_part = (1 - share) * first
    for _ in range(rounds if share else 0):
        if known:
            rows, targets = known
            probabilities[rows] = targets
        probabilities = share * (graph @ probabilities) + own_part
    return probabilities


def k_means(
    points: Any,
    count: int,
    seed: int,
    tries: int,
    iterations: int = 40,
    weights: np.ndarray | None = None,
) -> Any:
    """scikit-learn's `KMeans`, fitted. The points may be sparse."""
    from sklearn.cluster import KMeans  # which is slow to import

    with warnings.catch_warnings(), one_openmp_thread():
        warnings.simplefilter("ignore")  # that equal points leave some clusters empty
        clusters = KMeans(count, n_init=tries, max_iter=iterations, random_state=seed)
        return clusters.fit(points, sample_weight=weights)
