"""Lets the layers on vectors learn guessed labels too, unless the folds speak against it."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from skipthought.apps.classify.features import Examples, Features, Layers
from skipthought.apps.classify.labelled import Labelled, Rows
from skipthought.apps.classify.parts import TEACHER_PART, VECTOR_PART
from skipthought.apps.classify.spreading import neighbor_graph, spread, surest_rows
from skipthought.base.console import counted, log
from skipthought.base.threads import side_by_side
from skipthought.evaluation.regression import fit_weights
from skipthought.network.arrays.ops import ArrayOps

_SPREADS = (0.85, 0.0)  # how much of a guess comes from a row's neighbours
_TRUST_IN_NAMES = 0.25  # their logits are softened by this, so that the neighbours decide more
_MOST_LABELLED = 20_000  # with more than this, guesses add too little
_LEAST_UNLABELLED_SHARE = 0.1  # likewise, with fewer unlabelled rows for each labelled one
_ITERATIONS = 25
_SHARES = {VECTOR_PART: 0.3, TEACHER_PART: 0.7}  # of a cosine and of a first guess, with a teacher


class Guessed(NamedTuple):
    """A fold's layers, and the unlabelled rows that they learnt from."""

    layers: Layers
    rows: Rows
    examples: Examples  # the labelled rows too


def with_guesses(labelled: Labelled, features: Features, by_fold: list[Layers]) -> list[Guessed]:
    """For each fold, and last for the model. It is empty if nothing is guessed."""
    learnt = len(labelled.learnt)
    is_worth_it = len(labelled.pool) > _LEAST_UNLABELLED_SHARE * learnt and learnt <= _MOST_LABELLED
    if not is_worth_it or not labelled.head.is_exclusive or not features.by_part:
        return []
    guesser = _Guesser(labelled, features)
    jobs = list(zip(by_fold, features.training_rows(labelled.learnt, labelled.folds)))
    for share in _SPREADS:
        guessed = side_by_side(*(partial(guesser.fit, *job, share) for job in jobs))
        if not guesser.is_clearly_worse([each.layers for each in guessed], by_fold):
            log.info(
                f"Guessed the labels of {counted(len(labelled.pool), 'unlabelled row')}, with "
                f"{share:.0%} of each guess from the row's neighbours"
            )
            return guessed
    log.info("Guessing the unlabelled rows' labels did worse on the labelled rows, so none is used")
    return []


class _Guesser:
    def __init__(self, labelled: Labelled, features: Features) -> None:
        self._labelled = labelled
        self._features = features
        self._head = labelled.head
        self._blocks = {
            part: features.by_part[part] for part in _SHARES if part in features.by_part
        }
        blocks = [vectors * _SHARES[part] ** 0.5 for part, vectors in self._blocks.items()]
        self._graph = neighbor_graph(np.hstack(blocks))

    def fit(self, layers: Layers, train: np.ndarray, share: float) -> Guessed:
        """`layers` have learnt from the `train` rows alone."""
        features = self._features
        known = features.targets[train]
        chances = spread(self._graph, self._first_guesses(layers), train, known, share)
        sure = surest_rows(chances[features.pool])
        sure = sure[~np.isin(sure, self._labelled.spare)]
        labels = chances[features.pool[sure]].argmax(axis=1).tolist()
        rows = np.append(train, features.pool[sure])
        targets = np.vstack([known, self._head.targets(labels).astype(np.float32)])
        refitted = {
            part: fit_weights(vectors[rows], targets, self._head, iterations=_ITERATIONS)
            for part, vectors in self._blocks.items()
        }
        texts = [self._labelled.pool[row] for row in sure]
        guesses = Rows(texts, labels, [""] * len(texts))
        return Guessed({**layers, **refitted}, guesses, Examples(rows, targets))

    def is_clearly_worse(self, by_fold: list[Layers], others: list[Layers]) -> bool:
        """By more than a standard error. With few rows, a smaller gap is mostly chance."""
        if not self._labelled.folds:
            return False
        gains = self._are_right(by_fold).astype(int) - self._are_right(others)
        return bool(gains.sum() < -np.sqrt(np.abs(gains).sum()))

    def _first_guesses(self, layers: Layers) -> np.ndarray:
        by_part = self._features.logits(layers, slice(None))
        shares = _SHARES if TEACHER_PART in layers else {}
        logits = np.sum([shares.get(part, 1) * by_part[part] for part in by_part], axis=0)
        if not self._labelled.folds:  # a vague name would take too many texts
            logits = (logits - logits.mean(axis=0)) * _TRUST_IN_NAMES
        return self._head.probabilities(ArrayOps(), logits)

    def _are_right(self, by_fold: list[Layers]) -> np.ndarray:
        """For each scored row, whether the parts' sum gives its label."""
        logits = self._features.out_of_fold_logits(by_fold, self._labelled.folds)
        return np.sum(list(logits.values()), axis=0).argmax(axis=1) == self._labelled.scored.labels
