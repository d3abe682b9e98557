"""How a probe is tuned and tested, by the protocol of Kiros et al. (2015)."""

from __future__ import annotations

import itertools
import warnings
from typing import Callable, Iterator, Sequence

import numpy as np
from sklearn.model_selection import StratifiedKFold

from skipthought.evaluation.metrics import pearson

# `fit_and_predict`, given targets and rows
Fit = Callable[[np.ndarray, np.ndarray], Iterator[np.ndarray]]

FOLDS = 10
STRENGTHS = 2.0 ** np.arange(9)  # C
_RELATEDNESS_SCORES = np.arange(1, 6)
LEAST_FOR_FOLDS = 3  # texts of the commonest label, for nested folds


def _classify(fit: Fit, labels: np.ndarray, trains_on: Sequence[np.ndarray]) -> np.ndarray:
    """[rows, row sets, strengths]"""
    targets = np.eye(labels.max() + 1)[labels]
    fitted = fit(targets, np.stack(trains_on, axis=1))
    return np.stack(
        [probabilities.argmax(axis=1).astype(np.int16) for probabilities in fitted], axis=1
    )


def folds_of(labels: np.ndarray) -> np.ndarray:
    """The fold of each row."""
    folds = np.zeros(len(labels), int)
    splitter = StratifiedKFold(min(FOLDS, np.bincount(labels).max()), shuffle=True, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a rare label is simply missing from some folds
        for fold, (_, rows) in enumerate(splitter.split(labels, labels)):
            folds[rows] = fold
    return folds


def cross_validated(fit: Fit, labels: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Nested: each fold's strength is chosen by cross-validation over the other folds.

    The model that leaves out folds i and j serves twice, judged on j for i and on i for j.
    """
    if groups is None:
        folds = folds_of(labels)
    else:
        folds = folds_of(labels[np.unique(groups, return_index=True)[1]])[groups]
    count = folds.max() + 1
    left_out = list(itertools.combinations_with_replacement(range(count), 2))
    guesses = _classify(fit, labels, [(folds != i) & (folds != j) for i, j in left_out])
    right = np.zeros((count, guesses.shape[2]))
    for model, (i, j) in enumerate(left_out):
        if i == j:
            continue
        for outer, inner in [(i, j), (j, i)]:
            right[outer] += (guesses[folds == inner, model] == labels[folds == inner, None]).sum(0)
    outer_models = np.array([left_out.index((fold, fold)) for fold in range(count)])
    return guesses[np.arange(len(labels)), outer_models[folds], right.argmax(axis=1)[folds]]


def tuned_by_folds(fit: Fit, labels: np.ndarray, train_size: int) -> np.ndarray:
    folds = folds_of(labels[:train_size])
    fold_of_row = np.append(folds, np.full(len(labels) - train_size, -1))
    # The last set leaves nothing out.
    sets = [(fold_of_row >= 0) & (fold_of_row != fold) for fold in range(folds.max() + 2)]
    guesses = _classify(fit, labels, sets)
    right = guesses[np.arange(train_size), folds] == labels[:train_size, None]
    return guesses[train_size:, -1, right.sum(axis=0).argmax()]


def tuned_on_dev(fit: Fit, labels: np.ndarray, train: np.ndarray, dev: np.ndarray) -> np.ndarray:
    test = ~train & ~dev
    guesses = _classify(fit, labels, [train])[:, 0]
    return guesses[test, (guesses[dev] == labels[dev, None]).sum(axis=0).argmax()]


def relatedness(fit: Fit, scores: np.ndarray, train: np.ndarray, dev: np.ndarray) -> np.ndarray:
    test = ~train & ~dev
    # A score is spread over the whole numbers on either side of it.
    targets = np.maximum(0, 1 - np.abs(np.clip(scores, 1, 5)[:, None] - _RELATEDNESS_SCORES))
    (probabilities,) = fit(targets, train[:, None])
    guesses = np.einsum("rks,k->sr", probabilities, _RELATEDNESS_SCORES)
    return max(guesses, key=lambda guess: pearson(scores[dev], guess[dev]))[test]
