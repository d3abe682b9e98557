"""Puts each text in a cluster, by its vector, its neighbours and its words."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.sparse import csr_matrix, hstack
from scipy.special import softmax
from sklearn.preprocessing import normalize

from skipthought.apps.classify.spreading import neighbor_graph
from skipthought.apps.topics.halves import Words, information_in
from skipthought.apps.topics.word_counts import k_means, log_ratios, members, word_prior

_COUNTS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 32, 40, 50)  # that are tried
_TEXTS_A_TOPIC = 8  # on average, at least
_NEARLY_ALL = 0.9
_NEIGHBORS = 30  # or fewer among few texts, or small topics would be smoothed away
_SMOOTHING_ROUNDS = 8
_LEAST_AXES = 16
_STARTS = 10  # of k-means, whose consensus is far steadier than the best of them
_REFINING_ROUNDS = 6
_COSINE_WEIGHT = 1.5  # beside the words' evidence
_NEIGHBORS_SHARE = 0.6


class Clusters(NamedTuple):
    labels: np.ndarray  # [texts]: from 0, for the largest cluster
    places: np.ndarray  # [texts, axes]: the vectors after smoothing, for a map
    typicality: np.ndarray  # [texts]: the cosine with the centre of the text's cluster


def find_clusters(vectors: np.ndarray, words: Words, count: int | None, seed: int) -> Clusters:
    vectors = normalize(vectors - vectors.mean(axis=0))
    graph = neighbor_graph(vectors, int(np.clip(len(vectors) ** 0.5 / 2.5, 2, _NEIGHBORS)))
    smooth = vectors
    for _ in range(_SMOOTHING_ROUNDS):
        smooth = graph @ smooth
    smooth = normalize(smooth).astype(np.float32)
    by_axis = smooth @ np.linalg.eigh(smooth.T @ smooth)[1][:, ::-1]  # the strongest first
    count = count or _chosen_count(by_axis, words, seed)
    starts = (_split(by_axis, count, _STARTS * seed + start) for start in range(_STARTS))
    votes = hstack([members(labels, count) for labels in starts], "csr")
    labels = _with_none_empty(k_means(votes, count, seed, tries=3), count)
    for _ in range(_REFINING_ROUNDS):
        refined = _refined(labels, vectors, words.whole, graph)
        if len(set(refined)) < count:
            break
        labels = refined
    labels = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
    centres = normalize(members(labels).T @ vectors)
    return Clusters(labels, _strongest(by_axis, count), (vectors * centres[labels]).sum(axis=1))


def broader_groups(clusters: Clusters) -> np.ndarray:
    """[clusters]: the group of each. There are about as many as the root of their number."""
    centres = normalize(members(clusters.labels).T @ clusters.places)
    return cut_tree(ward(centres), round(len(centres) ** 0.5))[:, 0]


def _chosen_count(by_axis: np.ndarray, words: Words, seed: int) -> int:
    """The fewest clusters that say nearly as much of the texts' words as any number does."""
    counts = (count for count in _COUNTS if count * _TEXTS_A_TOPIC <= len(by_axis))
    scores = {count: information_in(_split(by_axis, count, seed, 2), words) for count in counts}
    best = max(scores.values())
    return next(count for count in scores if scores[count] >= min(best, _NEARLY_ALL * best))


def _strongest(by_axis: np.ndarray, count: int) -> np.ndarray:
    return normalize(by_axis[:, : max(_LEAST_AXES, count)])


def _split(by_axis: np.ndarray, count: int, seed: int, tries: int = 1) -> np.ndarray:
    return k_means(_strongest(by_axis, count), count, seed, tries)


def _with_none_empty(labels: np.ndarray, count: int) -> np.ndarray:
    for empty in np.setdiff1d(np.arange(count), labels):
        labels[np.argmax(labels == np.bincount(labels).argmax())] = empty
    return labels


def _refined(
    labels: np.ndarray, vectors: np.ndarray, words: csr_matrix, graph: csr_matrix
) -> np.ndarray:
    """Smoothing blurs a text whose neighbours are elsewhere, so each now speaks for itself again.

    It is scored against its own cluster as if it were not in it, or it would never leave.
    """
    cosines = _left_out_cosines(labels, vectors)
    evidence = _COSINE_WEIGHT * cosines / (cosines.std() + 1e-9) + _left_out_words(labels, words)
    chances = by_itself = softmax(evidence, axis=1)
    for _ in range(_REFINING_ROUNDS):
        chances = _NEIGHBORS_SHARE * (graph @ chances) + (1 - _NEIGHBORS_SHARE) * by_itself
    # A large cluster would otherwise swallow the small ones beside it.
    return (chances / np.sqrt(chances.mean(axis=0) + 1e-9)).argmax(axis=1)


def _left_out_cosines(labels: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    sums = members(labels).T @ vectors
    squares = (sums * sums).sum(axis=1)
    products = vectors @ sums.T
    cosines = products / np.sqrt(squares + 1e-9)
    rows = np.arange(len(labels))
    with_own = products[rows, labels]
    lengths = np.sqrt(np.maximum(squares[labels] - 2 * with_own + 1, 1e-6))
    cosines[rows, labels] = (with_own - 1) / lengths
    return cosines


def _left_out_words(labels: np.ndarray, words: csr_matrix) -> np.ndarray:
    """[texts, clusters]: naive Bayes' log-likelihoods, over the root of each text's length."""
    counts = (members(labels).T @ words).toarray()
    scores = words @ log_ratios(counts).T
    lengths = words.getnnz(axis=1)
    rows, columns = words.nonzero()
    shares, prior = word_prior(counts)
    others = counts[labels[rows], columns] - 1 + prior * shares[columns]
    totals = counts.sum(axis=1)[labels[rows]] - lengths[rows] + prior
    ratios = np.log(others / totals / shares[columns])
    scores[np.arange(len(labels)), labels] = np.bincount(rows, ratios, len(labels))
    return scores / np.sqrt(np.maximum(lengths, 1))[:, None]
