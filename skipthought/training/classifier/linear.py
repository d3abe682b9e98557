"""Fits a logistic regression for each linear part, and lets the folds choose how."""

from __future__ import annotations

from functools import partial
from typing import Any, Dict, NamedTuple, Sequence

import numpy as np
from scipy.sparse import issparse

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.corpus.labelled import Fold
from skipthought.modeling.classifier import TEACHER_PART, TERM_PART, VECTOR_PART
from skipthought.modeling.heads.base import Head
from skipthought.modeling.weights import Affine
from skipthought.regression.calibration import calibrated_scales, scaled_sum
from skipthought.regression.solver import USUAL_STRENGTH, fit_weights
from skipthought.system.threads import in_parallel
from skipthought.training.classifier.features import Features
from skipthought.training.classifier.spreading import neighbor_graph, spread, surest_rows

Layers = Dict[str, Affine]  # by part

_STRENGTHS = (USUAL_STRENGTH, 2.0)  # C. The second suits many rows whose labels are noisy
_SPREADS = (0.85, 0.0)  # how much of a guess comes from a row's neighbours
_TRUST_IN_NAMES = 0.25  # their logits are softened by this, so that the neighbours decide more
_MOST_LABELLED = 20_000  # with more than this, guesses add too little
_LEAST_UNLABELLED_SHARE = 0.1  # likewise, with fewer unlabelled rows for each labelled one
_ITERATIONS_ON_GUESSES = 25
_TEACHERS_SHARE = 0.7  # of the cosine by which neighbours are found


class Guesses(NamedTuple):
    rows: np.ndarray  # places in the pool
    labels: np.ndarray


class Linear(NamedTuple):
    layers: Layers  # from all the rows that may be learnt
    logits: dict[str, np.ndarray]  # by part, of the folds' test rows
    spread: float | None  # None if no label was guessed
    guesses: list[Guesses]  # of each fold, and last of the layers


class LinearFitter:
    def __init__(self, features: Features, head: Head) -> None:
        self._features = features
        self._head = head
        self._strength = USUAL_STRENGTH

    def fit(self, learnt: np.ndarray, folds: Sequence[Fold]) -> Linear:
        """The rows to learn from always take in the classes' descriptions."""
        features = self._features
        trains = [
            np.append(rows, features.described) for rows in [*(f.train for f in folds), learnt]
        ]
        by_fold = self._choose_strength(trains[0], folds[0].test) if len(folds) == 1 else []
        by_fold += in_parallel(self.from_labels, trains[len(by_fold) :])
        share = None
        guesses: list[Guesses] = []
        is_worth_it = len(features.pool) > _LEAST_UNLABELLED_SHARE * len(learnt)
        is_possible = self._head.is_exclusive and features.by_part
        if is_possible and is_worth_it and len(learnt) <= _MOST_LABELLED:
            share, by_fold, guesses = self._with_guesses(by_fold, trains, folds)
        found = [self.logits(layers, fold.test) for layers, fold in zip(by_fold, folds)]
        logits = {part: np.vstack([each[part] for each in found]) for part in by_fold[0] if found}
        return Linear(by_fold[-1], logits, share, guesses)

    def from_labels(self, rows: np.ndarray) -> Layers:
        targets = self._features.targets[rows]
        by_part = self._features.by_part.items()
        return {part: self._regression(features[rows], targets) for part, features in by_part}

    def logits(self, layers: Layers, rows: np.ndarray | slice) -> dict[str, np.ndarray]:
        by_part = self._features.by_part
        return {
            part: by_part[part][rows] @ each.weights + each.bias for part, each in layers.items()
        }

    def _regression(self, features: Any, targets: np.ndarray) -> Affine:
        if not issparse(features):
            return fit_weights(features, targets, self._head, self._strength)
        used = np.unique(features.indices)
        layer = fit_weights(features[:, used], targets, self._head, self._strength)
        weights = np.zeros((features.shape[1], self._head.count), np.float32)
        weights[used] = layer.weights
        return Affine(weights, layer.bias)

    def _choose_strength(self, train: np.ndarray, test: np.ndarray) -> list[Layers]:
        """By the held-out rows' loss. It returns the best layers, as the first fold's."""
        targets = self._features.targets[test]
        trials = []
        for strength in _STRENGTHS if self._features.by_part else ():
            self._strength = strength
            layers = self.from_labels(train)
            logits = np.stack(list(self.logits(layers, test).values()))
            joined = scaled_sum(logits, calibrated_scales(logits, targets, self._head))
            trials.append((self._head.losses(ArrayOps(), joined, targets).sum(), strength, layers))
        if not trials:
            return []
        _, self._strength, layers = min(trials, key=lambda trial: trial[0])
        return [layers]

    def _with_guesses(
        self, by_fold: list[Layers], trains: list[np.ndarray], folds: Sequence[Fold]
    ) -> tuple[float | None, list[Layers], list[Guesses]]:
        """The layers on vectors learn guessed labels too, unless the folds speak against it."""
        features = self._features
        blocks = {part: each for part, each in features.by_part.items() if part != TERM_PART}
        shares = {VECTOR_PART: 1 - _TEACHERS_SHARE, TEACHER_PART: _TEACHERS_SHARE}
        graph = neighbor_graph(np.hstack([blocks[part] * shares[part] ** 0.5 for part in blocks]))

        def chances(number: int, share: float) -> np.ndarray:
            by_part = self.logits(by_fold[number], slice(None))
            weights = shares if TEACHER_PART in blocks else {}
            logits = np.sum([weights.get(part, 1) * by_part[part] for part in by_part], axis=0)
            if not folds:  # a vague name would take too many texts
                logits = (logits - logits.mean(axis=0)) * _TRUST_IN_NAMES
            first = self._head.probabilities(ArrayOps(), logits)
            rows = trains[number]
            return spread(graph, first, rows, features.targets[rows], share)

        def fit_fold(number: int, share: float) -> tuple[Layers, Guesses]:
            guessed = chances(number, share)[features.pool]
            sure = surest_rows(guessed)
            guesses = Guesses(sure, guessed[sure].argmax(axis=1))
            rows = np.append(trains[number], features.pool[sure])
            targets = np.vstack(
                [features.targets[trains[number]], self._head.targets(guesses.labels.tolist())]
            )
            layers = {
                part: fit_weights(
                    vectors[rows], targets, self._head, iterations=_ITERATIONS_ON_GUESSES
                )
                for part, vectors in blocks.items()
            }
            return {**by_fold[number], **layers}, guesses

        for share in _SPREADS:
            fitted = in_parallel(partial(fit_fold, share=share), range(len(trains)))
            layers, guesses = map(list, zip(*fitted))
            if not folds or not _is_clearly_worse(
                self._are_right(layers, folds), self._are_right(by_fold, folds)
            ):
                return share, layers, guesses
        return None, by_fold, []

    def _are_right(self, by_fold: list[Layers], folds: Sequence[Fold]) -> np.ndarray:
        """For each test row, whether the parts' sum gives its label."""
        found = []
        for layers, (_, test) in zip(by_fold, folds):
            guesses = np.sum(list(self.logits(layers, test).values()), axis=0).argmax(axis=1)
            found.append(self._features.targets[test, guesses])
        return np.concatenate(found)


def _is_clearly_worse(are_right: np.ndarray, others_are_right: np.ndarray) -> bool:
    """By more than a standard error. With few rows, a smaller gap is mostly chance."""
    gains = are_right - others_are_right
    return bool(gains.sum() < -np.sqrt(np.abs(gains).sum()))
