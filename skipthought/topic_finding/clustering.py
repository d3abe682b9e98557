"""Puts each text in a cluster, by its vector, its neighbours and its words."""

from __future__ import annotations

import warnings
from typing import NamedTuple, Sequence

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.sparse import csr_matrix, hstack
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from skipthought.training.classifier.spreading import neighbor_graph

_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 32, 40, 50)  # that are tried
_TEXTS_A_TOPIC = 8  # on average, at least
_NEAR_BEST = 0.01  # of modularity. The fewest topics that come so near to the best are taken
_RESOLUTION = 1.5  # of modularity. At 1, the topics of one field are too broad to name
_NEIGHBORS = 30  # or fewer among few texts, or small topics would be smoothed away
_SMOOTHING_ROUNDS = 8
_LEAST_AXES = 16
_STARTS = 10  # of k-means, whose consensus is far steadier than the best of them
_REFINING_ROUNDS = 6
_COSINE_WEIGHT = 1.5  # beside the words' evidence
_NEIGHBORS_SHARE = 0.6
_PRIOR_WORDS = 0.3  # of a usual cluster's, which are spread as in all the texts


class Clusters(NamedTuple):
    labels: np.ndarray  # [texts]: from 0, for the largest cluster
    places: np.ndarray  # [texts, axes]: the vectors after smoothing, for a map
    typicality: np.ndarray  # [texts]: the cosine with the centre of the text's cluster


def find_clusters(vectors: np.ndarray, words: csr_matrix, count: int | None, seed: int) -> Clusters:
    """`words` is [texts, words], with a 1 for each word that a text has."""
    vectors = normalize(vectors - vectors.mean(axis=0))
    graph = neighbor_graph(vectors, int(np.clip(len(vectors) ** 0.5 / 2.5, 2, _NEIGHBORS)))
    smooth = vectors
    for _ in range(_SMOOTHING_ROUNDS):
        smooth = graph @ smooth
    smooth = normalize(smooth).astype(np.float32)
    by_axis = smooth @ np.linalg.eigh(smooth.T @ smooth)[1][:, ::-1]  # the strongest first
    count = count or _chosen_count(by_axis, graph, seed)
    starts = (_k_means(by_axis, count, _STARTS * seed + start) for start in range(_STARTS))
    votes = hstack([members(labels, count) for labels in starts], "csr")
    labels = _with_none_empty(_fitted(votes, count, seed, tries=3), count)
    for _ in range(_REFINING_ROUNDS):
        refined = _refined(labels, vectors, words, graph)
        if len(set(refined)) == count:
            labels = refined
    labels = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
    centres = normalize(members(labels).T @ vectors)
    return Clusters(labels, _strongest(by_axis, count), (vectors * centres[labels]).sum(axis=1))


def broader_groups(clusters: Clusters) -> np.ndarray:
    """[clusters]: the group of each. There are about as many as the root of their number."""
    centres = normalize(members(clusters.labels).T @ clusters.places)
    return cut_tree(ward(centres), round(len(centres) ** 0.5))[:, 0]


def agreement_of_halves(labels: np.ndarray, halves: Sequence[csr_matrix]) -> float:
    """Cohen's kappa for the clusters that the two halves of a text point to.

    k-means divides even noise. But only if the clusters are real does one half of a text foretell
    the other. Each text is judged by the words of other texts.
    """
    first, second = halves
    second = second - second.multiply(first)  # or a repeated word would agree with itself
    is_odd = np.arange(len(labels)) % 2 == 1
    guesses = np.zeros((2, len(labels)), int)
    for is_judged in (is_odd, ~is_odd):
        counts = members(labels)[~is_judged].T @ (first + second)[~is_judged]
        weights = _log_ratios(counts.toarray())
        for side, half in enumerate((first, second)):
            guesses[side, is_judged] = (half[is_judged] @ weights.T).argmax(axis=1)
    guesses = guesses[:, (first.getnnz(axis=1) > 0) & (second.getnnz(axis=1) > 0)]
    if not guesses.size:
        return 0.0
    shares = [np.bincount(side, minlength=labels.max() + 1) / len(side) for side in guesses]
    chance = shares[0] @ shares[1]
    return float((np.mean(guesses[0] == guesses[1]) - chance) / max(1 - chance, 1e-9))


def members(labels: np.ndarray, count: int = 0) -> csr_matrix:
    """[texts, clusters], with a 1 for each text's cluster."""
    ones = np.ones(len(labels), np.float32)
    shape = (len(labels), count or labels.max() + 1)
    return csr_matrix((ones, labels, np.arange(len(labels) + 1)), shape)


def _chosen_count(by_axis: np.ndarray, graph: csr_matrix, seed: int) -> int:
    """By modularity: the share of the links that stay within a cluster, less that by chance."""
    scores = {}
    for count in (each for each in _COUNTS if each * _TEXTS_A_TOPIC <= len(by_axis)):
        inside = members(_k_means(by_axis, count, seed, tries=2), count)
        sizes = np.asarray(inside.mean(axis=0))[0]
        chance = _RESOLUTION * sizes @ sizes
        scores[count] = inside.multiply(graph @ inside).sum() / len(by_axis) - chance
    best = max(scores.values(), default=0)
    return next((count for count in scores if scores[count] >= best - _NEAR_BEST), _COUNTS[0])


def _strongest(by_axis: np.ndarray, count: int) -> np.ndarray:
    return normalize(by_axis[:, : max(_LEAST_AXES, count)])


def _k_means(by_axis: np.ndarray, count: int, seed: int, tries: int = 1) -> np.ndarray:
    return _fitted(_strongest(by_axis, count), count, seed, tries)


def _fitted(points: np.ndarray | csr_matrix, count: int, seed: int, tries: int) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that equal points leave some clusters empty
        return KMeans(count, n_init=tries, max_iter=40, random_state=seed).fit_predict(points)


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
    scores = words @ _log_ratios(counts).T
    lengths = words.getnnz(axis=1)
    rows, columns = words.nonzero()
    shares, prior = _prior(counts)
    others = counts[labels[rows], columns] - 1 + prior * shares[columns]
    totals = counts.sum(axis=1)[labels[rows]] - lengths[rows] + prior
    ratios = np.log(others / totals / shares[columns])
    scores[np.arange(len(labels)), labels] = np.bincount(rows, ratios, len(labels))
    return scores / np.sqrt(np.maximum(lengths, 1))[:, None]


def _log_ratios(counts: np.ndarray) -> np.ndarray:
    """[clusters, words]: how much likelier a word is in a cluster than in all the texts."""
    shares, prior = _prior(counts)
    ratios = (counts + prior * shares) / (counts.sum(axis=1, keepdims=True) + prior) / shares
    return np.where(counts.any(axis=0), np.log(ratios), 0)


def _prior(counts: np.ndarray) -> tuple[np.ndarray, float]:
    """Each word's share of all the words, and how many words that is worth."""
    total = max(float(counts.sum()), 1)
    return np.maximum(counts.sum(axis=0), 1e-3) / total, _PRIOR_WORDS * total / len(counts)
