"""What the steps of clustering share: k-means, and the counts of words in each cluster."""

from __future__ import annotations

import warnings

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.cluster import KMeans

_PRIOR_WORDS = 0.3  # of a usual cluster's, which are spread as in all the texts


def members(labels: np.ndarray, count: int = 0) -> csr_matrix:
    """[texts, clusters], with a 1 for each text's cluster."""
    ones = np.ones(len(labels), np.float32)
    shape = (len(labels), count or labels.max() + 1)
    return csr_matrix((ones, labels, np.arange(len(labels) + 1)), shape)


def k_means(points: np.ndarray | csr_matrix, count: int, seed: int, tries: int) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that equal points leave some clusters empty
        return KMeans(count, n_init=tries, max_iter=40, random_state=seed).fit_predict(points)


def log_ratios(counts: np.ndarray) -> np.ndarray:
    """[clusters, words]: how much likelier a word is in a cluster than in all the texts."""
    shares, prior = word_prior(counts)
    ratios = (counts + prior * shares) / (counts.sum(axis=1, keepdims=True) + prior) / shares
    return np.where(counts.any(axis=0), np.log(ratios), 0)


def word_prior(counts: np.ndarray) -> tuple[np.ndarray, float]:
    """Each word's share of all the words, and how many words that is worth."""
    total = max(float(counts.sum()), 1)
    return np.maximum(counts.sum(axis=0), 1e-3) / total, _PRIOR_WORDS * total / len(counts)
