"""Groups of near-identical documents, found two blocks at a time."""

from __future__ import annotations

from typing import Iterator

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.storage.index_store import Block, IndexStore
from skipthought.system.console import progress_bar

_TILE_ROWS = 512
_ROUNDING = 1e-6  # so that equal documents pass a threshold of 1


def duplicate_groups(store: IndexStore, threshold: float) -> list[list[str]]:
    """Two documents share a group if a chain of cosines at or over the threshold joins them."""
    blocks = store.blocks()
    places = [np.flatnonzero(block.starts & block.live) for block in blocks]
    offsets = np.cumsum([0, *map(len, places)])
    groups = np.arange(offsets[-1])
    with progress_bar("Comparing", total=len(blocks) * (len(blocks) + 1) // 2, delay=2) as bar:
        for later, block in enumerate(blocks):
            own = _document_vectors(store, block)
            for earlier in range(later + 1):
                others = _document_vectors(store, blocks[earlier])
                for rows, columns in _close_pairs(own, others, threshold):
                    groups = _joined(groups, offsets[later] + rows, offsets[earlier] + columns)
                bar.update()
    members: dict[int, list[str]] = {}
    for document in np.flatnonzero(np.bincount(groups)[groups] > 1):
        number = int(np.searchsorted(offsets, document, side="right")) - 1
        name, _ = store.passage(
            blocks[number].number, int(places[number][document - offsets[number]])
        )
        members.setdefault(groups[document], []).append(name)
    return sorted(map(sorted, members.values()), key=lambda group: (-len(group), group))


def _document_vectors(store: IndexStore, block: Block) -> np.ndarray:
    """The mean direction of each live document's passages."""
    firsts, vectors = np.flatnonzero(block.starts), store.vectors(block)
    sums = vectors if len(firsts) == len(vectors) else np.add.reduceat(vectors, firsts)
    return ArrayOps().normalize(sums[block.live[firsts]])


def _close_pairs(
    own: np.ndarray, others: np.ndarray, threshold: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for start in range(0, len(own), _TILE_ROWS):
        rows, columns = np.nonzero(
            own[start : start + _TILE_ROWS] @ others.T >= threshold - _ROUNDING
        )
        yield start + rows, columns


def _joined(groups: np.ndarray, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    is_new = groups[firsts] != groups[seconds]
    if not is_new.any():
        return groups
    ends = groups[firsts[is_new]], groups[seconds[is_new]]
    links = coo_matrix((np.ones(len(ends[0]), bool), ends), shape=(len(groups), len(groups)))
    return connected_components(links, directed=False)[1][groups]
