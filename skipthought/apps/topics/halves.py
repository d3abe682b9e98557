"""Tests clusters by splitting each text in two.

k-means divides even noise. Only if the clusters are real does one half of a text foretell the
cluster of the other. Each text is judged by the words of other texts.
"""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import cohen_kappa_score, mutual_info_score
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from skipthought.apps.topics.word_counts import k_means, log_ratios, members
from skipthought.text.terms import folded, forms_of

_FOLDS = 10  # for few texts, half of which would teach too little
_MANY_TEXTS = 2000
_TRIAL_CLUSTERS = 8
_LEAST_KAPPA = 0.04
_NOISE = 0.75  # over the root of the number of texts, it is two standard errors of kappa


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
        axes, strengths, _ = randomized_svd(weighted, _TRIAL_CLUSTERS, random_state=seed)
        count = min(_TRIAL_CLUSTERS, len(axes) // 4)
        guesses.append(_guesses(words, rows, k_means(normalize(axes * strengths), count, seed, 3)))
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
