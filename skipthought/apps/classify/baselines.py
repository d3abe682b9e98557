"""The classifier that a careful user would fit: a logistic regression, tuned on held-out rows."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from skipthought.apps.classify.heads import Head, f1_scores
from skipthought.apps.classify.labelled import Fold
from skipthought.base.threads import in_parallel
from skipthought.evaluation.regression import USUAL_C, fit_weights
from skipthought.evaluation.tasks import Encoder
from skipthought.network.arrays.ops import ArrayOps
from skipthought.text.tokens import Tokenizer

_OTHER_CS = (2.0, 128.0)
_UNEVEN = 1.5  # the largest class over the smallest, from which balancing them is tried

Features = Callable[[np.ndarray], Any]  # from the rows to learn from, to the features of all rows


class _Trial(NamedTuple):
    features: Features
    is_balanced: bool
    C: float = USUAL_C


class _Scored(NamedTuple):
    score: float
    trial: _Trial
    head: Head
    probabilities: np.ndarray


def tfidf_features(texts: Sequence[str]) -> list[Features]:
    """Of words, and of words with their pairs. Each is fitted on the rows to learn from alone."""

    def weighted(counts: Any, train: np.ndarray) -> Any:
        seen = counts[:, np.unique(counts[train].indices)]
        return TfidfTransformer(sublinear_tf=True).fit(seen[train]).transform(seen)

    tokens = [Tokenizer().tokenize(text) or [""] for text in texts]
    with_pairs = [[*words, *map(" ".join, zip(words, words[1:]))] for words in tokens]
    counter = CountVectorizer(analyzer=list, dtype=np.float32)
    return [partial(weighted, counter.fit_transform(terms)) for terms in (tokens, with_pairs)]


def vector_features(encode: Encoder, texts: Sequence[str]) -> list[Features]:
    vectors = normalize(encode(texts))
    return [lambda _: vectors]


def tuned_decisions(
    choices: Sequence[Features],
    targets: np.ndarray,
    folds: Sequence[Fold],
    head: Head,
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
        balance = head.balance(known) if trial.is_balanced else np.ones((len(known), 1))
        layer = fit_weights(features[fold.train], known, balance, head.is_exclusive, trial.C)
        return head.probabilities(ArrayOps(), features[fold.test] @ layer.weights + layer.bias)

    def scored(trial: _Trial) -> _Scored:
        found = np.vstack([probabilities(trial, fold) for fold in folds])
        tuned = head.tuned(found, gold)
        micro_f1, macro_f1 = f1_scores(gold, tuned.chosen(found))
        return _Scored(micro_f1 if head.is_exclusive else micro_f1 + macro_f1, trial, tuned, found)

    if final and not folds:
        return head.chosen(probabilities(_Trial(choices[0], True), final))
    balancings = [not head.is_exclusive]
    counts = targets.sum(axis=0)
    if head.is_exclusive and counts.max() >= _UNEVEN * counts[counts > 0].min():
        balancings.append(True)
    trials = [_Trial(features, is_balanced) for features in choices for is_balanced in balancings]
    best = max(in_parallel(scored, trials), key=lambda each: each.score)
    trials = [best.trial._replace(C=C) for C in _OTHER_CS]
    best = max([best, *in_parallel(scored, trials)], key=lambda each: each.score)
    return best.head.chosen(probabilities(best.trial, final) if final else best.probabilities)
