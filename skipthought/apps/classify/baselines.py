"""The classifier that a careful user would fit: a logistic regression, tuned on held-out rows."""

from __future__ import annotations

import itertools
from functools import lru_cache, partial
from typing import Any, Callable, Iterable, NamedTuple, Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from skipthought.apps.classify.heads import Head, f1_scores
from skipthought.apps.classify.labelled import Fold
from skipthought.base.devices import ArrayModule
from skipthought.evaluation.regression import USUAL_STRENGTH, fit_and_predict, fit_weights
from skipthought.evaluation.tasks import Encoder
from skipthought.network.arrays.ops import ArrayOps
from skipthought.text.tokens import Tokenizer

_STRENGTHS = (USUAL_STRENGTH, 2.0, 128.0)  # C
_UNEVEN = 1.5  # the largest class over the smallest, from which balancing them is tried

Features = Callable[[np.ndarray], Any]  # from the rows to learn from, to the features of all rows


class _Trial(NamedTuple):
    features: Features
    is_balanced: bool
    strength: float = USUAL_STRENGTH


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
    new_rows: int = 0,
) -> np.ndarray:
    """[rows, labels], for that many rows after the labelled ones, or else for the folds' tests."""
    if head.is_exclusive:
        return head.targets(
            tuned_guesses(choices, targets.argmax(axis=1), folds, xp, new_rows).tolist()
        )
    gold = np.vstack([targets[fold.test] for fold in folds]) > 0

    def probabilities(trial: _Trial, fold: Fold) -> np.ndarray:
        features = trial.features(fold.train)
        layer = fit_weights(features[fold.train], targets[fold.train], head, trial.strength)
        return head.probabilities(ArrayOps(), features[fold.test] @ layer.weights + layer.bias)

    @lru_cache(maxsize=None)
    def out_of_fold(trial: _Trial) -> tuple[np.ndarray, float]:
        found = np.vstack([probabilities(trial, fold) for fold in folds])
        threshold = head.fitted_threshold(found, gold)
        return found > threshold, threshold

    def best_of(trials: Iterable[_Trial]) -> _Trial:
        return max(trials, key=lambda trial: sum(f1_scores(gold, out_of_fold(trial)[0])))

    best = best_of(_Trial(features, is_balanced=True) for features in choices)
    best = best_of(best._replace(strength=strength) for strength in _STRENGTHS)
    decisions, threshold = out_of_fold(best)
    if not new_rows:
        return decisions
    every_row = Fold(np.arange(len(targets)), len(targets) + np.arange(new_rows))
    return probabilities(best, every_row) > threshold


def tuned_guesses(
    choices: Sequence[Features],
    labels: np.ndarray,
    folds: Sequence[Fold],
    xp: ArrayModule,
    new_rows: int = 0,
) -> np.ndarray:
    """Labels for that many rows after the labelled ones, or else for the folds' test rows.

    The folds choose the features and whether to balance the classes, and then the strength.
    """
    counts = np.unique(labels, return_counts=True)[1]
    balancings = [False, True] if counts.max() >= _UNEVEN * counts.min() else [False]
    gold = np.concatenate([labels[fold.test] for fold in folds])

    def guess_labels(trial: _Trial, fold: Fold) -> np.ndarray:
        known = labels[fold.train]
        shares = 1 / np.bincount(known)[known] if trial.is_balanced else np.ones(len(known))
        weights = np.append(shares / shares.mean(), np.zeros(len(fold.test)))[:, None]
        targets = np.eye(labels.max() + 1)[np.append(known, np.zeros_like(fold.test))]
        features = trial.features(fold.train)[np.concatenate(fold)]
        (probabilities,) = fit_and_predict(
            features, targets, weights, np.array([trial.strength]), xp
        )
        return probabilities[len(known) :, :, 0].argmax(axis=1)

    @lru_cache(maxsize=None)
    def out_of_fold(trial: _Trial) -> np.ndarray:
        return np.concatenate([guess_labels(trial, fold) for fold in folds])

    def best_of(trials: Iterable[_Trial]) -> _Trial:
        return max(trials, key=lambda trial: np.sum(out_of_fold(trial) == gold))

    best = best_of(itertools.starmap(_Trial, itertools.product(choices, balancings)))
    best = best_of(best._replace(strength=strength) for strength in _STRENGTHS)
    if not new_rows:
        return out_of_fold(best)
    return guess_labels(best, Fold(np.arange(len(labels)), len(labels) + np.arange(new_rows)))
