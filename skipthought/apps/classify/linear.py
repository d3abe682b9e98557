"""Fits a classifier's linear parts: logistic regression, self-training and naive Bayes."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple, Sequence

import numpy as np
from scipy.sparse import csr_matrix, issparse

from skipthought.apps.classify.calibration import calibrated_scales, class_shares, scaled_sum
from skipthought.apps.classify.features import Examples, Features, Layers
from skipthought.apps.classify.heads import Head
from skipthought.apps.classify.labelled import Fold, Labelled, Rows
from skipthought.apps.classify.neighbors import neighbor_graph, spread
from skipthought.apps.classify.parts import TEACHER_PART, TERM_PART, VECTOR_PART
from skipthought.base.console import counted, log
from skipthought.base.threads import in_parallel, side_by_side
from skipthought.evaluation.regression import USUAL_C, fit_weights
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.weights import Affine

_C_GRID = (USUAL_C, 2.0)  # the second suits many rows whose labels are noisy
_SPREADS = (0.85, 0.0)  # how much of a guess comes from a row's neighbours
_TRUST_IN_NAMES = 0.25  # their logits are softened by this, so that the neighbours decide more
_MOST_LABELLED = 20_000  # with more than this, guesses add too little
_LEAST_UNLABELLED_SHARE = 0.1  # likewise, with fewer unlabelled rows for each labelled one
_ITERATIONS = 25
_SUREST_SHARE = 0.7
_SHARES = {VECTOR_PART: 0.3, TEACHER_PART: 0.7}  # of a cosine and of a first guess, with a teacher
_SMOOTHING = 0.1
_LEAST_ACCURACY = 0.7  # of a model whose estimate of the classes' shares is believed
_MOST_MISMATCH = 0.25  # between those shares and the labels', as a total variation
_TRUST_IN_SHARES = 0.5  # they are estimates. The whole of their log lost half a point


class LinearFitter:
    def __init__(self, features: Features, head: Head) -> None:
        self._features = features
        self._head = head
        self._C = USUAL_C

    def fit(self, learnt: np.ndarray, folds: Sequence[Fold]) -> list[Layers]:
        """The layers of each fold, and last those of the model."""
        trains = self._features.training_rows(learnt, folds)
        by_fold = self._choose_C(trains[0], folds[0].test) if len(folds) == 1 else []
        return by_fold + in_parallel(self.from_labels, trains[len(by_fold) :])

    def from_labels(self, rows: np.ndarray) -> Layers:
        targets = self._features.targets[rows]
        by_part = self._features.by_part.items()
        return {part: self._regression(features[rows], targets) for part, features in by_part}

    def _regression(self, features: Any, targets: np.ndarray) -> Affine:
        if not issparse(features):
            return fit_weights(features, targets, self._head, self._C)
        used = np.unique(features.indices)
        layer = fit_weights(features[:, used], targets, self._head, self._C)
        weights = np.zeros((features.shape[1], self._head.count), np.float32)
        weights[used] = layer.weights
        return Affine(weights, layer.bias)

    def _choose_C(self, train: np.ndarray, test: np.ndarray) -> list[Layers]:
        """By the held-out rows' loss. It returns the best layers, as the first fold's."""
        targets = self._features.targets[test]
        trials = []
        for C in _C_GRID if self._features.by_part else ():
            self._C = C
            layers = self.from_labels(train)
            logits = np.stack(list(self._features.logits(layers, test).values()))
            joined = scaled_sum(logits, calibrated_scales(logits, targets, self._head))
            trials.append((self._head.losses(ArrayOps(), joined, targets).sum(), C, layers))
        if not trials:
            return []
        _, self._C, layers = min(trials, key=lambda trial: trial[0])
        return [layers]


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
    if _are_lopsided(labelled, features, by_fold):
        log.info("The classes' shares in the pile seem unlike the labels', so no label is guessed")
        return []
    guesser = _Guesser(labelled, features)
    jobs = list(zip(by_fold, features.training_rows(labelled.learnt, labelled.folds)))
    for share in _SPREADS:
        guessed = side_by_side(*(partial(guesser.fit, *job, share) for job in jobs))
        if not _is_clearly_worse(labelled, features, [each.layers for each in guessed], by_fold):
            log.info(
                f"Guessed the labels of {counted(len(labelled.pool), 'unlabelled row')}, with "
                f"{share:.0%} of each guess from the row's neighbours"
            )
            return guessed
    log.info("Guessed labels did worse on the labelled rows, so none is used")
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
        first = self._first_guesses(layers)
        probabilities = _balanced(spread(self._graph, first, share, known=(train, known)), known)
        sure = _surest_rows(probabilities[features.pool])
        labels = probabilities[features.pool[sure]].argmax(axis=1).tolist()
        rows = np.append(train, features.pool[sure])
        targets = np.vstack([known, self._head.targets(labels).astype(np.float32)])
        refitted = {
            part: fit_weights(vectors[rows], targets, self._head, iterations=_ITERATIONS)
            for part, vectors in self._blocks.items()
        }
        texts = [self._labelled.pool[row] for row in sure]
        guesses = Rows(texts, labels, [""] * len(texts))
        return Guessed({**layers, **refitted}, guesses, Examples(rows, targets))

    def _first_guesses(self, layers: Layers) -> np.ndarray:
        by_part = self._features.logits(layers, slice(None))
        shares = _SHARES if TEACHER_PART in layers else {}
        logits = np.sum([shares.get(part, 1) * by_part[part] for part in by_part], axis=0)
        if not self._labelled.folds:  # a vague name would take too many texts
            logits = (logits - logits.mean(axis=0)) * _TRUST_IN_NAMES
        return self._head.probabilities(ArrayOps(), logits)


def _are_lopsided(labelled: Labelled, features: Features, by_fold: list[Layers]) -> bool:
    """Guesses follow the labels' shares, and so swell a rare class. Only random rows show that."""
    if not labelled.more_rows or not labelled.folds or labelled.described.texts:
        return False
    logits = features.out_of_fold_logits(by_fold, labelled.folds)
    shares, _ = _pile_shares(labelled, features, by_fold[-1], logits)
    mismatch = np.abs(shares - features.targets.mean(axis=0)).sum() / 2
    accuracy = _are_right(labelled, features, by_fold).mean()
    return bool(mismatch > _MOST_MISMATCH and accuracy >= _LEAST_ACCURACY)


def _is_clearly_worse(
    labelled: Labelled, features: Features, by_fold: list[Layers], others: list[Layers]
) -> bool:
    """By more than a standard error. With few rows, a smaller gap is mostly chance."""
    if not labelled.folds:
        return False
    own, theirs = (_are_right(labelled, features, each).astype(int) for each in (by_fold, others))
    return bool((own - theirs).sum() < -np.sqrt(np.abs(own - theirs).sum()))


def _are_right(labelled: Labelled, features: Features, by_fold: list[Layers]) -> np.ndarray:
    """For each scored row, whether the parts' sum gives its label."""
    logits = features.out_of_fold_logits(by_fold, labelled.folds)
    return np.sum(list(logits.values()), axis=0).argmax(axis=1) == labelled.scored.labels


def _balanced(probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    # A class in a dense place takes too many rows. So each is drawn towards its usual share.
    probabilities *= np.sqrt(
        np.sqrt(targets.sum(axis=0)) / np.maximum(probabilities.mean(axis=0), 1e-9)
    )
    return probabilities / np.maximum(probabilities.sum(axis=1, keepdims=True), 1e-12)


def _surest_rows(probabilities: np.ndarray) -> np.ndarray:
    """Of each class. The others are wrong too often to learn from."""
    guesses = probabilities.argmax(axis=1)
    order = np.argsort(-probabilities.max(axis=1), kind="stable")
    by_class = (order[guesses[order] == label] for label in range(probabilities.shape[1]))
    return np.concatenate([rows[: math.ceil(_SUREST_SHARE * len(rows))] for rows in by_class])


def with_naive_bayes(
    labelled: Labelled,
    features: Features,
    guessed: list[Guessed],
    layers: Layers,
    logits: dict[str, np.ndarray],
) -> tuple[Layers, dict[str, np.ndarray]]:
    """Adds complement naive Bayes (Rennie et al. 2003) to the regression on terms.

    It returns the model's layers and the out-of-fold logits, which decide how much is added.
    `guessed` has each fold's guesses, and last those of the model, if there are any.
    """
    if TERM_PART not in logits or not labelled.head.is_exclusive:
        return layers, logits
    terms = features.by_part[TERM_PART]
    examples = [each.examples for each in guessed]
    if not guessed:
        trains = features.training_rows(labelled.learnt, labelled.folds)
        examples = [Examples(rows, features.targets[rows]) for rows in trains]
    by_fold = zip(labelled.folds, examples)
    added = np.vstack([terms[fold.test] @ _weights(terms, learnt) for fold, learnt in by_fold])
    targets = labelled.head.targets(labelled.scored.labels)
    *scales, scale = calibrated_scales(np.stack([*logits.values(), added]), targets, labelled.head)
    share = scale / (scale + dict(zip(logits, scales))[TERM_PART])
    weights, bias = layers[TERM_PART]
    weights = (1 - share) * weights + share * _weights(terms, examples[-1])
    return (
        {**layers, TERM_PART: Affine(weights, (1 - share) * bias)},
        {**logits, TERM_PART: (1 - share) * logits[TERM_PART] + share * added},
    )


def with_class_shares(
    labelled: Labelled, features: Features, layers: Layers, logits: dict[str, np.ndarray]
) -> tuple[Layers, dict[str, np.ndarray]]:
    """The regressions take the classes to be equally common. This adds the log of their shares."""
    if not logits or not labelled.head.is_exclusive:
        return layers, logits
    shares, scales = _pile_shares(labelled, features, layers, logits)
    shift = (_TRUST_IN_SHARES * np.log(shares * len(shares)) / sum(scales)).astype(np.float32)
    return (
        {part: Affine(weights, bias + shift) for part, (weights, bias) in layers.items()},
        {part: logits[part] + shift for part in layers},
    )


def _pile_shares(
    labelled: Labelled, features: Features, layers: Layers, logits: dict[str, np.ndarray]
) -> tuple[np.ndarray, list[float]]:
    """Each class's, and the parts' scales by their out-of-fold `logits`."""
    targets = labelled.head.targets(labelled.scored.labels)
    scales = calibrated_scales(np.stack([logits[part] for part in layers]), targets, labelled.head)
    pool = scaled_sum(np.stack([*features.logits(layers, features.pool).values()]), scales)
    return class_shares(pool, features.targets[labelled.learnt]), scales


def _weights(terms: csr_matrix, examples: Examples) -> np.ndarray:
    """[terms, labels]: how rare each term is in the other classes, which all weigh alike."""
    rows = terms[examples.rows]
    used = np.unique(rows.indices)
    sizes = examples.targets.sum(axis=0)
    counts = rows[:, used].T @ (examples.targets * sizes.mean() / np.maximum(sizes, 1))
    elsewhere = counts.sum(axis=1, keepdims=True) - counts + _SMOOTHING
    rarities = -np.log(elsewhere / elsewhere.sum(axis=0))
    weights = np.zeros((terms.shape[1], len(sizes)), np.float32)
    weights[used] = rarities - rarities.mean(axis=1, keepdims=True)
    return weights
