"""The classifier that a careful user would fit: a logistic regression, tuned on held-out rows."""

from __future__ import annotations

import itertools
from functools import lru_cache, partial
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from skipthought.apps.classify.heads import Head, f1_scores
from skipthought.apps.classify.labelled import Fold
from skipthought.base.devices import ArrayModule
from skipthought.evaluation.regression import USUAL_C, fit_and_predict, fit_weights
from skipthought.evaluation.tasks import Encoder
from skipthought.network.arrays.ops import ArrayOps
from skipthought.text.tokens import Tokenizer

_CS = (USUAL_C, 2.0, 128.0)
_UNEVEN = 1.5  # the largest class over the smallest, from which balancing them is tried

Features = Callable[[np.ndarray], Any]  # from the rows to learn from, to the features of all rows


class _Trial(NamedTuple):
    features: Features
    is_balanced: bool  # several labels always are
    C: float = USUAL_C


def tfidf_features(texts: Sequence[str]) -> list[Features]:
    """Of words, and of words with their pairs. Each is fitted on the rows to learn from alone."""

    def weighted(counts: Any, train: np.ndarray) -> Any:
        seen = counts[:, np.unique(counts[train].indices)]
        return TfidfTransformer(sublinear_tf=True).fit(seen[train]).transform(seen)

    def words(text: str) -> list[str]:
        return Tokenizer().tokenize(text) or [""]

    counters = (
        CountVectorizer(tokenizer=words, token_pattern=None, ngram_range=(1, n), dtype=np.float32)
        for n in (1, 2)
    )
    return [partial(weighted, counter.fit_transform(texts)) for counter in counters]


def vector_features(encode: Encoder, texts: Sequence[str]) -> list[Features]:
    vectors = normalize(encode(texts))
    return [lambda _: vectors]


def tuned_decisions(
    choices: Sequence[Features],
    targets: np.ndarray,
    folds: Sequence[Fold],
    head: Head,
    xp: ArrayModule,
    final: Fold | None = None,
) -> np.ndarray:
    """[rows, labels], for the test rows of `final`, or else for those of the folds.

    Any folds choose the features and whether to balance the classes, and then C.
    """
    targets = targets.astype(np.float32)
    gold = targets[[row for fold in folds for row in fold.test]] > 0

    def probabilities(trial: _Trial, fold: Fold) -> np.ndarray:
        features = trial.features(fold.train)
        known = targets[fold.train]
        if not head.is_exclusive:
            layer = fit_weights(features[fold.train], known, head, trial.C)
            return head.probabilities(ArrayOps(), features[fold.test] @ layer.weights + layer.bias)
        weights = head.balance(known) if trial.is_balanced else np.ones((len(known), 1))
        tested = [(0, len(fold.test)), (0, 0)]  # these rows have no weight
        problem = (np.pad(known, tested), np.pad(weights, tested), np.array([trial.C]))
        (found,) = fit_and_predict(features[np.concatenate(fold)], *problem, xp)
        return found[len(known) :, :, 0]

    @lru_cache(maxsize=None)
    def out_of_fold(trial: _Trial) -> tuple[np.ndarray, Head]:
        found = np.vstack([probabilities(trial, fold) for fold in folds])
        tuned = type(head)(head.count, head.fitted_threshold(found, gold))
        return tuned.decisions(ArrayOps(), found) > 0, tuned

    def score(trial: _Trial) -> float:
        micro_f1, macro_f1 = f1_scores(gold, out_of_fold(trial)[0])
        return micro_f1 if head.is_exclusive else micro_f1 + macro_f1

    if final and not folds:
        return head.decisions(ArrayOps(), probabilities(_Trial(choices[0], True), final)) > 0
    counts = targets.sum(axis=0)
    is_uneven = head.is_exclusive and counts.max() >= _UNEVEN * counts[counts > 0].min()
    balancings = [False, True] if is_uneven else [False]
    best = max(itertools.starmap(_Trial, itertools.product(choices, balancings)), key=score)
    best = max((best._replace(C=C) for C in _CS), key=score)
    decisions, tuned = out_of_fold(best)
    return tuned.decisions(ArrayOps(), probabilities(best, final)) > 0 if final else decisions
