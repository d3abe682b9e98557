"""Fits a classifier's familiarity: what a score reads, and the scores of held-out rows."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from skipthought.apps.classify.familiarity import (
    CENTRES,
    CONTRAST,
    HELD_OUT_SCORES,
    SIDE_WEIGHTS,
    TERM_SIDES,
    FamiliarityShape,
)
from skipthought.apps.classify.features import Features
from skipthought.apps.classify.labelled import Fold, Labelled
from skipthought.apps.classify.parts import BLOCK_PARTS, TEACHER_PART, TERM_PART, VECTOR_PART
from skipthought.base.threads import one_blas_thread
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.weights import Tensors

_CONTRAST = np.array([[-1], [1]], np.float32)  # so a text with no terms is far from the usual -1
_MOST_SCORES = 1000
_LEAST_SPREAD = 0.01  # so that a measure on which all the rows agree does not outweigh the others


def reference_folds(labelled: Labelled, features: Features) -> Sequence[Fold]:
    """Their test rows show what is familiar.

    The spare rows do that better than a few labelled ones, which may have been picked as hard.
    With no labelled rows to score, a part of the pool serves.
    """
    if len(labelled.spare):
        return [Fold(labelled.learnt, features.pool[labelled.spare])]
    step = 5 if len(features.pool) > len(features.described) else 1
    unscored = features.pool[::step] if labelled.pool else features.described
    return labelled.folds or [Fold(labelled.learnt, unscored)]


def fit_familiarity(
    labelled: Labelled,
    features: Features,
    folds: Sequence[Fold],
    parts: list[str],
    probabilities: np.ndarray,
) -> tuple[FamiliarityShape, Tensors]:
    """`probabilities` are those of the reference folds' test rows.

    Each measure is weighted so that it varies as much as the top probability does.
    """
    scores = probabilities.max(axis=1)
    usual_spread = float(scores.std()) + _LEAST_SPREAD
    entry: dict[str, Any] = {}
    tensors = {}
    part = next((part for part in (TEACHER_PART, VECTOR_PART) if part in parts), None)
    if part:
        cosines = np.concatenate([_cosines(features, part, fold) for fold in folds])
        tensors[CENTRES] = _centres(features, part, labelled.learnt)
        entry.update(channel=BLOCK_PARTS[part], centres=tensors[CENTRES].shape[1])
        entry["cosine_weight"] = usual_spread / (float(cosines.std()) + _LEAST_SPREAD)
        scores = scores + entry["cosine_weight"] * cosines
    if TERM_PART in parts:
        novelties = np.concatenate([_novelties(features, fold) for fold in folds])
        every_row = Fold(labelled.learnt, np.zeros(0, np.int64))
        tensors[TERM_SIDES], tensors[SIDE_WEIGHTS] = _term_sides(features, every_row)
        tensors[CONTRAST] = _CONTRAST
        entry["term_rows"] = features.term_rows
        entry["novelty_weight"] = usual_spread / (float(novelties.std()) + _LEAST_SPREAD)
        scores = scores - entry["novelty_weight"] * novelties
    kept = np.linspace(0, len(scores) - 1, min(len(scores), _MOST_SCORES)).round().astype(int)
    tensors[HELD_OUT_SCORES] = np.sort(scores)[kept].astype(np.float32)
    return FamiliarityShape(scores=len(kept), **entry), tensors


def _centres(features: Features, part: str, rows: np.ndarray) -> np.ndarray:
    """[size, labels + 1]: the mean of each label's rows, and of those that have none."""
    rows = np.append(rows, features.described)
    targets = features.targets[rows]
    members = np.column_stack([targets, ~targets.any(axis=1)])
    with one_blas_thread():
        sums = members.T @ features.by_part[part][rows]
    return np.ascontiguousarray(ArrayOps().normalize(sums).T)


def _cosines(features: Features, part: str, fold: Fold) -> np.ndarray:
    with one_blas_thread():
        cosines = features.by_part[part][fold.test] @ _centres(features, part, fold.train)
    return cosines.max(axis=1)


def _term_sides(features: Features, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    """Whether each term is known or new, and its weight. A new one weighs as much as the rarest."""
    rows = np.setdiff1d(np.concatenate([fold.train, features.described, features.pool]), fold.test)
    factors = features.factors[: features.term_rows]
    is_known = np.isin(np.arange(len(factors)), features.by_part[TERM_PART][rows].indices)
    sides = np.column_stack([is_known, ~is_known]).astype(np.int8)
    return sides, np.where(is_known, factors, factors.max())


def _novelties(features: Features, fold: Fold) -> np.ndarray:
    sides, weights = _term_sides(features, fold)
    terms = features.by_part[TERM_PART][fold.test][:, : features.term_rows]
    # The terms' features have their factors in them, which the sides' weights replace.
    ratios = weights / np.maximum(features.factors[: features.term_rows], 1e-12)
    return ArrayOps().normalize(terms @ (sides * ratios[:, None])) @ _CONTRAST[:, 0]
