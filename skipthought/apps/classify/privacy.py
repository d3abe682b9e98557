"""Finds what only one text holds. It may be a name or a password, so a bundle must not spell it.

A pile and its labelled rows often hold one text twice: perhaps cut short, or with other markup.
"""

from __future__ import annotations

from typing import Iterable

import numpy as np
from scipy.sparse import csr_matrix

from skipthought.base.reading import in_blocks
from skipthought.corpus.rare_words import MOST_COPIES

_COPY_SHARE = 0.7  # of a copy's words, which the longer text has too
_BLOCK = 5000


def held_matrix(texts: Iterable[Iterable[str]]) -> tuple[csr_matrix, list[str]]:
    """[texts, items] with a 1 for each item that a text holds, and those items."""
    places: dict[str, int] = {}
    columns: list[int] = []
    ends = [0]
    for items in texts:
        columns += sorted({places.setdefault(item, len(places)) for item in items})
        ends.append(len(columns))
    shape = (len(ends) - 1, len(places) or 1)
    return csr_matrix((np.ones(len(columns), np.float32), columns, ends), shape), list(places)


def held_by_one_text(items: csr_matrix, words: csr_matrix) -> np.ndarray:
    """The columns of `items` whose texts are copies of the longest. Both have a row a text."""
    words = words.astype(bool)
    sizes = np.diff(words.indptr)
    longest_first = np.argsort(-sizes, kind="stable")
    holders = items[longest_first].tocsc()
    counts = np.diff(holders.indptr)
    is_private = (counts > 0) & (counts <= MOST_COPIES)
    for rank in range(1, MOST_COPIES):
        columns = np.flatnonzero(is_private & (counts > rank))
        rows = longest_first[holders.indices[holders.indptr[columns, None] + [0, rank]]]
        pairs, places = np.unique(rows @ [len(sizes), 1], return_inverse=True)
        is_copy: list[bool] = []
        for block in in_blocks(pairs, _BLOCK):
            longest, others = np.divmod(block, len(sizes))
            shared = np.diff(words[longest].multiply(words[others]).indptr)
            is_copy.extend(shared >= _COPY_SHARE * sizes[others])
        is_private[columns] = np.array(is_copy, bool)[places]
    return np.flatnonzero(is_private)
