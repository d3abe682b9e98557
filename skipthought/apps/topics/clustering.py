"""Puts each text in a cluster, by its vector, its neighbours and its words, and tests the clusters.

k-means divides even noise. Only if the clusters are real does one half of a text foretell the
cluster of the other. Each text is judged by the words of other texts.
"""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.sparse import csr_matrix, hstack
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import cohen_kappa_score, mutual_info_score
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from skipthought.apps.classify.neighbors import k_means, neighbor_graph, spread
from skipthought.base.reading import in_blocks
from skipthought.base.threads import in_parallel, one_blas_thread
from skipthought.text.forms import folded, forms_of

_COUNTS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 32, 40, 50)  # that are tried
_TEXTS_A_TOPIC = 8  # on average, at least
_NEARLY_ALL = 0.9
_NEIGHBORS = 30  # or fewer among few texts, or small topics would be smoothed away
_SMOOTHING_ROUNDS = 8
_BLOCK_COLUMNS = 64  # that are smoothed at a time, so that they fit the cache
_LEAST_AXES = 16
_STARTS = 30  # of k-means, whose consensus is far steadier than the best of them
_MANY_TOPICS = 100  # above which a third as many starts are made, as each is slow
_REFINING_ROUNDS = 20  # at most
_SETTLED = 0.005  # the share of the texts that move in the last of them
_SPREADING_ROUNDS = 6
_COSINE_WEIGHT = 1.5  # beside the words' evidence
_NEIGHBORS_SHARE = 0.6
_FOLDS = 10  # for few texts, half of which would teach too little
_MANY_TEXTS = 2000
_TRIAL_CLUSTERS = 8
_LEAST_KAPPA = 0.04
_NOISE = 0.75  # over the root of the number of texts, it is two standard errors of kappa
_PRIOR_WORDS = 0.3  # of a usual cluster's, which are spread as in all the texts


class Clusters(NamedTuple):
    labels: np.ndarray  # [texts]: from 0, for the largest cluster
    places: np.ndarray  # [texts, axes]: the vectors after smoothing, for a map
    typicality: np.ndarray  # [texts]: the cosine with the centre of the text's cluster


def find_clusters(vectors: np.ndarray, words: Words, count: int | None, seed: int) -> Clusters:
    vectors = normalize(vectors - vectors.mean(axis=0))
    graph = neighbor_graph(vectors, int(np.clip(len(vectors) ** 0.5 / 2.5, 2, _NEIGHBORS)))
    blocks = in_blocks(vectors, _BLOCK_COLUMNS, axis=1)
    smooth = np.hstack(in_parallel(lambda block: _smoothed(block, graph), blocks))
    smooth = normalize(smooth).astype(np.float32)
    with one_blas_thread():  # LAPACK's threads wait for each other by spinning
        axes = np.linalg.eigh(smooth.T @ smooth)[1]
    by_axis = smooth @ np.ascontiguousarray(axes[:, ::-1])  # the strongest first
    count = count or _chosen_count(by_axis, words, seed)
    labels = _with_none_empty(_consensus(by_axis, count, seed), count)
    for _ in range(_REFINING_ROUNDS):
        refined = _refined(labels, vectors, words.whole, graph)
        if len(set(refined)) < count:
            break
        moved, labels = np.mean(refined != labels), refined
        if moved < _SETTLED:
            break
    labels = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
    centres = normalize(members(labels).T @ vectors)
    return Clusters(labels, _strongest(by_axis, count), (vectors * centres[labels]).sum(axis=1))


def broader_groups(clusters: Clusters) -> np.ndarray:
    """[clusters]: the group of each. There are about as many as the root of their number."""
    centres = normalize(members(clusters.labels).T @ clusters.places)
    return cut_tree(ward(centres), round(len(centres) ** 0.5))[:, 0]


def _smoothed(vectors: np.ndarray, graph: csr_matrix) -> np.ndarray:
    for _ in range(_SMOOTHING_ROUNDS):
        vectors = graph @ vectors
    return vectors


def _consensus(by_axis: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Spectral clustering of the graph that links each text to its cluster in each start."""
    runs = _STARTS if count <= _MANY_TOPICS else _STARTS // 3
    starts = np.random.RandomState(seed).randint(2**31, size=runs)
    splits = in_parallel(lambda start: _split(by_axis, count, start), starts.tolist())
    votes = hstack([members(labels, count) for labels in splits], "csr")
    axes, _, _ = randomized_svd(normalize(votes, axis=0), count, random_state=seed)
    return k_means(normalize(axes), count, seed, tries=5).labels_


def _chosen_count(by_axis: np.ndarray, words: Words, seed: int) -> int:
    """The fewest clusters that say nearly as much of the texts' words as any number does."""
    counts = [count for count in _COUNTS if count * _TEXTS_A_TOPIC <= len(by_axis)]
    splits = in_parallel(lambda count: _split(by_axis, count, seed, 2), counts)
    scores = np.array([information_in(labels, words) for labels in splits])
    # A moving average, but for the first three counts, where the steps are larger than the noise.
    scores[3:-1] = (scores[2:-2] + scores[3:-1] + scores[4:]) / 3
    return counts[np.argmax(scores >= min(scores.max(), _NEARLY_ALL * scores.max()))]


def _strongest(by_axis: np.ndarray, count: int) -> np.ndarray:
    return normalize(by_axis[:, : max(_LEAST_AXES, count)])


def _split(by_axis: np.ndarray, count: int, seed: int, tries: int = 1) -> np.ndarray:
    return k_means(_strongest(by_axis, count), count, seed, tries).labels_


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
    probabilities = spread(graph, softmax(evidence, axis=1), _NEIGHBORS_SHARE, _SPREADING_ROUNDS)
    # A large cluster would otherwise swallow the small ones beside it.
    return (probabilities / np.sqrt(probabilities.mean(axis=0) + 1e-9)).argmax(axis=1)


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


class Words(NamedTuple):
    """[texts, words], with a 1 for each word that a text has. A word needs two texts to count."""

    whole: csr_matrix
    first: csr_matrix
    second: csr_matrix  # less those of the first half, or a repeated word would agree with itself

    @classmethod
    def of(cls, texts: Sequence[str]) -> Words:
        forms = [forms_of(folded(text)) or [text] for text in texts]
        counter = CountVectorizer(analyzer=list, binary=True, dtype=np.float32)
        whole = counter.fit_transform(forms)
        first = counter.transform(each[: len(each) // 2] for each in forms)
        uses = whole.getnnz(axis=0)
        is_shared = uses >= min(2, uses.max())
        return cls(whole[:, is_shared], first[:, is_shared], (whole - first)[:, is_shared])


def information_in(labels: np.ndarray, words: Words) -> float:
    """What one half says of the other's cluster, in nats, less what it would say by chance."""
    sides = _sides(words, _FOLDS if len(labels) < _MANY_TEXTS else 2)
    first, second = np.hstack([_guesses(words, rows, labels[rows]) for rows in sides])
    if not len(first):
        return 0.0
    by_chance = [mutual_info_score(first, np.roll(second, shift)) for shift in range(1, 6)]
    return mutual_info_score(first, second) - np.mean(by_chance)


def has_real_clusters(words: Words, seed: int) -> bool:
    """It makes clusters of its own, since those that were found have seen the judged texts."""
    guesses = []
    for rows in _sides(words):
        weighted = TfidfTransformer().fit_transform(words.whole[rows])
        axes, singular_values, _ = randomized_svd(weighted, _TRIAL_CLUSTERS, random_state=seed)
        count = min(_TRIAL_CLUSTERS, len(axes) // 4)
        labels = k_means(normalize(axes * singular_values), count, seed, 3).labels_
        guesses.append(_guesses(words, rows, labels))
    first, second = np.hstack(guesses)
    if len({*first, *second}) < 2:
        return False
    return cohen_kappa_score(first, second) >= max(_LEAST_KAPPA, _NOISE / len(first) ** 0.5)


def _sides(words: Words, folds: int = 2) -> list[np.ndarray]:
    """For each fold, whether each text is known. The others are judged."""
    return [np.arange(words.whole.shape[0]) % folds != fold for fold in range(folds)]


def _guesses(words: Words, is_known: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[2, other texts]: the cluster of each half, by the known texts' `labels`."""
    weights = log_ratios((members(labels).T @ words.whole[is_known]).toarray()).T
    is_judged = ~is_known & (words.first.getnnz(axis=1) > 0) & (words.second.getnnz(axis=1) > 0)
    return np.array([(half[is_judged] @ weights).argmax(axis=1) for half in words[1:]])


def members(labels: np.ndarray, count: int = 0) -> csr_matrix:
    """[texts, clusters], with a 1 for each text's cluster."""
    ones = np.ones(len(labels), np.float32)
    shape = (len(labels), count or labels.max() + 1)
    return csr_matrix((ones, labels, np.arange(len(labels) + 1)), shape)


def log_ratios(counts: np.ndarray) -> np.ndarray:
    """[clusters, words]: how much likelier a word is in a cluster than in all the texts."""
    shares, prior = word_prior(counts)
    ratios = (counts + prior * shares) / (counts.sum(axis=1, keepdims=True) + prior) / shares
    return np.where(counts.any(axis=0), np.log(ratios), 0)


def word_prior(counts: np.ndarray) -> tuple[np.ndarray, float]:
    """Each word's share of all the words, and how many words that is worth."""
    total = max(float(counts.sum()), 1)
    return np.maximum(counts.sum(axis=0), 1e-3) / total, _PRIOR_WORDS * total / len(counts)
