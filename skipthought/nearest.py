"""The lines nearest to some queries, found in one pass and bounded memory."""

from __future__ import annotations

import itertools
from typing import Iterable

import numpy as np

from skipthought.results import Neighbor


def nearest(
    queries: np.ndarray, chunks: Iterable[tuple[list[str], np.ndarray]], top: int
) -> list[list[Neighbor]]:
    """`chunks` are lines with their unit-length vectors.

    A line or a query with nothing in it matches nothing.
    """
    found: list[list[Neighbor]] = [[] for _ in queries]
    start = 0
    for texts, vectors in chunks:
        rows = np.flatnonzero(vectors.any(axis=1) & [bool(text.strip()) for text in texts])
        for query, best in itertools.compress(zip(queries, found), queries.any(axis=1)):
            # Rounded, so that equal lines tie and keep their order.
            cosines = (vectors @ query).astype(float).round(6)
            closest = rows[np.argsort(-cosines[rows], kind="stable")[:top]].tolist()
            best += [Neighbor(start + row, texts[row], float(cosines[row])) for row in closest]
            best.sort(key=lambda neighbor: -neighbor.cosine)
            del best[top:]
        start += len(texts)
    return found
