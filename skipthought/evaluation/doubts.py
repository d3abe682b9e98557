"""The rows whose labels a classifier doubts, for `audit` and for the report."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.corpus.labelled import Rows
from skipthought.modeling.heads.base import Head


def doubtful_rows(
    rows: Rows, probabilities: np.ndarray, names: Sequence[str], head: Head, count: int
) -> list[dict[str, Any]]:
    """Those with another decision than their label, by how unlikely their own label is."""
    gold = head.targets(rows.labels) > 0
    decisions = head.decisions(ArrayOps(), probabilities) > 0
    unlikeliest = np.where(gold, probabilities, 1 if head.is_exclusive else 1 - probabilities)
    order = np.argsort(unlikeliest.min(axis=1), kind="stable")

    def spelt(flags: np.ndarray) -> Any:
        labels = [names[place] for place in np.flatnonzero(flags)]
        return labels[0] if head.is_exclusive else labels

    return [
        {
            "id": rows.ids[row] or None,
            "text": rows.texts[row],
            "label": spelt(gold[row]),
            "suggested": spelt(decisions[row]),
        }
        for row in order[(gold != decisions).any(axis=1)[order]][:count]
    ]
