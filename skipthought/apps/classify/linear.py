"""Fits a classifier's linear parts: logistic regression, self-training and naive Bayes."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from skipthought.apps.classify.calibration import calibrated_scales, class_shares, scaled_sum
from skipthought.apps.classify.features import Examples, Features, Layers, Logits
from skipthought.apps.classify.labelled import NO_ROWS, Labelled, Rows
from skipthought.apps.classify.neighbors import neighbor_graph, spread
from skipthought.apps.classify.parts import TEACHER_PART, TERM_PART, VECTOR_PART
from skipthought.base.console import counted, log
from skipthought.base.threads import in_parallel, side_by_side
from skipthought.evaluation.regression import USUAL_C
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.weights import Affine

_C_GRID = (USUAL_C, 2.0)  # the second suits several labels a text, where raters often disagree
_SPREAD = 0.7  # how much of a guess comes from a row's neighbours
_SPREAD_OF_NAMES = 0.85  # with no labels, but only the names of the classes
_TRUST_IN_NAMES = 0.25  # their logits are softened by this, so that the neighbours decide more
_MOST_LABELLED = 20_000  # with more than this, guesses add too little
_LEAST_UNLABELLED_SHARE = 0.1  # likewise, with fewer unlabelled rows for each labelled one
_SUREST_SHARE = 0.7
_SHARES = {VECTOR_PART: 0.3, TEACHER_PART: 0.7}  # of a cosine and of a first guess, with a teacher
_SMOOTHING = 0.1
_LEAST_ACCURACY = 0.7  # of a model whose estimate of the classes' shares is believed
_MOST_MISMATCH = 0.25  # between those shares and the labels', as a total variation
_TRUST_IN_SHARES = 0.5  # they are estimates. The whole of their log lost half a point
_BAYES = "bayes"


class Linear(NamedTuple):
    layers: Layers
    logits: Logits  # of the scored rows, by layers that had not learnt them
    guessed: Rows = NO_ROWS  # by the first fold, so that held-out rows had no part in them


class LinearFitter:
    """Its lists have an item for each fold, and a last one for the model."""

    def __init__(self, labelled: Labelled, features: Features) -> None:
        self._labelled = labelled
        self._features = features
        self._head = labelled.head
        self._targets = self._head.targets(labelled.scored.labels)

    def fit(self) -> Linear:
        labelled, features = self._labelled, self._features
        trains = [*(fold.train for fold in labelled.folds), labelled.learnt]
        examples = list(map(features.examples, trains))
        by_fold = self._regressions(examples)
        guessed = NO_ROWS
        if self._should_guess(by_fold):
            blocks = (features.by_part[part] * _SHARES[part] ** 0.5 for part in features.blocks)
            guess = partial(self._self_trained, neighbor_graph(np.hstack(list(blocks))))
            found = side_by_side(*(partial(guess, *fold) for fold in zip(by_fold, examples)))
            by_fold, examples, (guessed, *_) = map(list, zip(*found))
            log.info(f"Guessed the labels of {counted(len(labelled.pool), 'unlabelled row')}")
        layers, logits = by_fold[-1], features.out_of_fold_logits(by_fold, labelled.folds)
        if self._head.is_exclusive and logits:
            layers, logits = self._with_bayes_and_shares(layers, logits, examples)
        return Linear(layers, logits, guessed)

    def _regressions(self, examples: list[Examples]) -> list[Layers]:
        fit = self._features.regressions
        if self._head.is_exclusive or not self._labelled.dev.texts or not self._features.by_part:
            return in_parallel(fit, examples)

        def held_out_loss(layers: Layers) -> float:
            logits = self._features.out_of_fold_logits([layers], self._labelled.folds)
            joined = scaled_sum(logits, calibrated_scales(logits, self._targets, self._head))
            return self._head.losses(ArrayOps(), joined, self._targets).sum()

        trials = in_parallel(partial(fit, examples[0]), _C_GRID)
        best = int(np.argmin(list(map(held_out_loss, trials))))
        return [trials[best], fit(examples[1], _C_GRID[best])]

    def _should_guess(self, by_fold: list[Layers]) -> bool:
        labelled = self._labelled
        learnt = len(labelled.learnt)
        has_few = learnt <= _MOST_LABELLED and _LEAST_UNLABELLED_SHARE * learnt < len(labelled.pool)
        if not has_few or not self._head.is_exclusive or not self._features.blocks:
            return False
        if not labelled.more_rows or not labelled.folds or labelled.described.texts:
            return True
        # Guesses follow the labels' shares, and so swell a rare class. Only random rows show that.
        logits = self._features.out_of_fold_logits(by_fold, labelled.folds)
        scales = calibrated_scales(logits, self._targets, self._head)
        accuracy = np.mean(scaled_sum(logits, scales).argmax(axis=1) == labelled.scored.labels)
        gaps = self._pile_shares(by_fold[-1], scales) - self._features.targets.mean(axis=0)
        if np.abs(gaps).sum() / 2 <= _MOST_MISMATCH or accuracy < _LEAST_ACCURACY:
            return True
        log.info("The classes' shares in the pile seem unlike the labels', so no label is guessed")
        return False

    def _self_trained(
        self, graph: csr_matrix, layers: Layers, known: Examples
    ) -> tuple[Layers, Examples, Rows]:
        """The layers that also learnt the surest guesses; all their examples; and those guesses."""
        features = self._features
        shares = _SHARES if TEACHER_PART in layers else {}
        scales = {part: shares.get(part, 1.0) for part in layers}
        logits = scaled_sum(features.logits(layers, slice(None)), scales)
        share = _SPREAD
        if not self._labelled.folds:  # a vague name would take too many texts
            logits = (logits - logits.mean(axis=0)) * _TRUST_IN_NAMES
            share = _SPREAD_OF_NAMES
        first = self._head.probabilities(ArrayOps(), logits)
        probabilities = spread(graph, first, share, known=known)[features.pool]
        sure = _surest_rows(probabilities)
        labels = probabilities[sure].argmax(axis=1).tolist()
        targets = np.vstack([known.targets, self._head.targets(labels)])
        examples = Examples(np.append(known.rows, features.pool[sure]), targets)
        texts = [self._labelled.pool[row] for row in sure]
        refitted = features.regressions(examples, parts=features.blocks)
        return {**layers, **refitted}, examples, Rows(texts, labels, [""] * len(texts))

    def _with_bayes_and_shares(
        self, layers: Layers, logits: Logits, examples: list[Examples]
    ) -> tuple[Layers, Logits]:
        """Naive Bayes is calibrated as one more part, and is then stored within that of terms.

        The regressions take the classes to be equally common, so the log of their shares is added.
        """
        layers, logits = dict(layers), dict(logits)
        if TERM_PART in layers:
            terms = self._features.by_part[TERM_PART]
            folds = zip(self._labelled.folds, examples)
            added = np.vstack([terms[fold.test] @ _bayes(terms, own) for fold, own in folds])
            scales = calibrated_scales({**logits, _BAYES: added}, self._targets, self._head)
            bayes_scale = scales.pop(_BAYES)
            scales[TERM_PART] += bayes_scale
            share = bayes_scale / scales[TERM_PART]
            weights, bias = layers[TERM_PART]
            weights = (1 - share) * weights + share * _bayes(terms, examples[-1])
            layers[TERM_PART] = Affine(weights, (1 - share) * bias)
            logits[TERM_PART] = (1 - share) * logits[TERM_PART] + share * added
        else:
            scales = calibrated_scales(logits, self._targets, self._head)
        shares = self._pile_shares(layers, scales)
        shift = _TRUST_IN_SHARES * np.log(shares * len(shares)) / sum(scales.values())
        shift = shift.astype(np.float32)
        return (
            {part: Affine(weights, bias + shift) for part, (weights, bias) in layers.items()},
            {part: logits[part] + shift for part in layers},
        )

    def _pile_shares(self, layers: Layers, scales: dict[str, float]) -> np.ndarray:
        pool = scaled_sum(self._features.logits(layers, self._features.pool), scales)
        return class_shares(pool, self._features.targets[self._labelled.learnt])


def _surest_rows(probabilities: np.ndarray) -> np.ndarray:
    """Of each class. The others are wrong too often to learn from."""
    guesses = probabilities.argmax(axis=1)
    order = np.argsort(-probabilities.max(axis=1), kind="stable")
    by_class = (order[guesses[order] == label] for label in range(probabilities.shape[1]))
    return np.concatenate([rows[: math.ceil(_SUREST_SHARE * len(rows))] for rows in by_class])


def _bayes(terms: csr_matrix, examples: Examples) -> np.ndarray:
    """[terms, labels]: complement naive Bayes (Rennie et al. 2003), with the classes balanced."""
    rows = terms[examples.rows]
    used = np.unique(rows.indices)
    sizes = examples.targets.sum(axis=0)
    counts = rows[:, used].T @ (examples.targets * sizes.mean() / np.maximum(sizes, 1))
    elsewhere = counts.sum(axis=1, keepdims=True) - counts + _SMOOTHING
    rarities = -np.log(elsewhere / elsewhere.sum(axis=0))
    weights = np.zeros((terms.shape[1], len(sizes)), np.float32)
    weights[used] = rarities - rarities.mean(axis=1, keepdims=True)
    return weights
