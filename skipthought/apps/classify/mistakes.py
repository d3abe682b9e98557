"""Where a classifier and its labels disagree: by row, by label and by probability."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from skipthought.apps.classify.heads import Head
from skipthought.apps.classify.labelled import Labelled, Rows
from skipthought.apps.classify.pile import key_of

_BINS = 10
_CONFUSIONS = 10
_EXAMPLES = 3
_SHARES_ANSWERED = np.arange(1, 21) / 20


def doubtful_rows(
    labelled: Labelled, rows: Rows, probabilities: np.ndarray, head: Head, count: int
) -> list[dict[str, Any]]:
    """Those with another decision than their label, by how unlikely their own label is."""
    gold = head.targets(rows.labels) > 0
    decisions = head.chosen(probabilities)
    unlikeliest = np.where(gold, probabilities, 1 if head.is_exclusive else 1 - probabilities)
    order = np.argsort(unlikeliest.min(axis=1), kind="stable")

    def spelt(flags: np.ndarray) -> Any:
        labels = [labelled.names[place] for place in np.flatnonzero(flags)]
        return labels[0] if head.is_exclusive else labels

    return [
        {
            "id": rows.ids[row] or None,
            "text": rows.texts[row],
            "label": spelt(gold[row]),
            "suggested": spelt(decisions[row]),
            "place": labelled.places.get(key_of(rows.texts[row])),
        }
        for row in order[(gold != decisions).any(axis=1)[order]][:count]
    ]


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width, × 100."""
    bins = np.minimum((confidence * _BINS).astype(np.int64), _BINS - 1)
    return 100 * float(np.abs(np.bincount(bins, confidence - is_right)).sum()) / max(len(bins), 1)


def class_scores(names: list[str], gold: np.ndarray, decisions: np.ndarray) -> list[dict[str, Any]]:
    """Precision is of the rows that were given a label, and recall of the rows that have it."""

    def percent(part: int, whole: int) -> float | None:
        return round(100 * part / whole, 1) if whole else None

    def taken_for(place: int) -> dict[str, int]:
        """The labels that its rows were most often given in its place."""
        missed = gold[:, place] & ~decisions[:, place]
        counts = (decisions[missed] & ~gold[missed]).sum(axis=0)
        commonest = np.argsort(-counts, kind="stable")[:_EXAMPLES]
        return {names[other]: int(counts[other]) for other in commonest if counts[other]}

    counts = (each.sum(axis=0).tolist() for each in (gold & decisions, decisions, gold))
    return [
        {
            "label": name,
            "precision": percent(right, predicted),
            "recall": percent(right, rows),
            "predicted": predicted,
            "rows": rows,
            "taken_for": taken_for(place),
        }
        for place, (name, right, predicted, rows) in enumerate(zip(names, *counts))
    ]


def accuracy_by_share(confidence: np.ndarray, is_right: np.ndarray) -> list[dict[str, float]]:
    """What a user gets by answering only the texts at or over some probability."""
    ranks = np.ceil(_SHARES_ANSWERED * len(confidence) - 1e-9).astype(np.int64) - 1
    thresholds = np.unique(np.floor(np.sort(confidence.astype(float))[::-1][ranks] * 1e4) / 1e4)
    return [
        {
            "probability": float(least),
            "share": round(100 * float(np.mean(confidence >= least)), 1),
            "accuracy": round(100 * float(is_right[confidence >= least].mean()), 1),
        }
        for least in thresholds
    ]


def confusions(
    texts: Sequence[str], gold: np.ndarray, guesses: np.ndarray, confidence: np.ndarray
) -> list[dict[str, Any]]:
    """The commonest mistakes, each with the texts on which the model was surest."""
    wrong: dict[tuple[str, str], list[str]] = {}
    for row in np.argsort(-confidence, kind="stable"):
        if gold[row] != guesses[row]:
            wrong.setdefault((str(gold[row]), str(guesses[row])), []).append(texts[row][:300])
    commonest = sorted(wrong.items(), key=lambda item: -len(item[1]))[:_CONFUSIONS]
    return [
        {"label": label, "predicted": guess, "count": len(missed), "examples": missed[:_EXAMPLES]}
        for (label, guess), missed in commonest
    ]
