"""Groups of near-identical documents: close by their vectors, and confirmed by their words."""

from __future__ import annotations

import itertools
import zlib
from functools import lru_cache
from typing import Callable, NamedTuple

import numpy as np

from skipthought.apps.search.blocks import Entry
from skipthought.apps.search.snapshot import Snapshot
from skipthought.base.console import progress_bar
from skipthought.base.errors import UserError
from skipthought.text.forms import words_of
from skipthought.text.repeats import wording

_TILE_ROWS = 512
_ROUNDING = 1e-6  # so that equal documents pass a threshold of 1
_HASH_BITS = 22
DUPLICATE_THRESHOLD = 0.95
_SHORT_TEXT_BYTES = 500  # a word takes about as many bytes in any script


class Duplicate(NamedTuple):
    entry: Entry
    cosine: float  # with the first of its group


def duplicate_groups(snapshot: Snapshot, threshold: float) -> list[list[Duplicate]]:
    """Two documents share a group if a chain of confirmed pairs joins them."""
    if not 0 < threshold <= 1:
        raise UserError(f"threshold cannot be {threshold}. Give a cosine above 0, up to 1.")
    blocks = list(snapshot.document_vectors())
    groups = np.arange(len(snapshot.sizes))

    @lru_cache(maxsize=None)
    def words_in(document: int) -> np.ndarray:
        return _hashed_words(snapshot.entry(document).text)

    @lru_cache(maxsize=None)
    def wording_of(document: int) -> tuple[bool, int]:
        return _wording(snapshot.entry(document).text)

    block_pairs = list(itertools.combinations_with_replacement(blocks, 2))
    pairs = progress_bar("Comparing", iterable=block_pairs, delay=2)
    for (rows, row_vectors), (columns, column_vectors) in pairs:
        for start in range(0, len(rows), _TILE_ROWS):
            tile = slice(start, start + _TILE_ROWS)
            close = np.nonzero(row_vectors[tile] @ column_vectors.T >= threshold - _ROUNDING)
            firsts = rows[tile][close[0]]
            seconds = columns[close[1]]
            is_new = groups[firsts] != groups[seconds]
            if is_new.any():
                firsts = firsts[is_new]
                seconds = seconds[is_new]
                is_confirmed = _dice_coefficients(firsts, seconds, words_in) >= threshold / 2
                if threshold >= DUPLICATE_THRESHOLD:
                    is_confirmed &= _are_worded_alike(firsts, seconds, wording_of)
                groups = _join_groups(groups, firsts[is_confirmed], seconds[is_confirmed])
    members: dict[int, list[tuple[Entry, np.ndarray]]] = {}
    is_repeated = np.bincount(groups)[groups] > 1
    for documents, vectors in blocks:
        for at in np.flatnonzero(is_repeated[documents]):
            member = snapshot.entry(documents[at]), vectors[at]
            members.setdefault(groups[documents[at]], []).append(member)
    found = []
    for group in members.values():
        group.sort(key=lambda member: member[0].id)
        _, first = group[0]
        found.append([Duplicate(entry, round(float(vector @ first), 4)) for entry, vector in group])
    return sorted(found, key=lambda group: (-len(group), group[0].entry.id))


def _hashed_words(text: str) -> np.ndarray:
    """Its distinct words, and pairs of neighbouring words."""
    words = words_of(text)
    terms = {*words, *map(" ".join, zip(words, words[1:]))} or {text}
    return np.unique([zlib.crc32(term.encode()) % (1 << _HASH_BITS) for term in terms])


def _wording(text: str) -> tuple[bool, int]:
    """Whether it is short, and a hash of its words in any order."""
    return len(text.encode()) <= _SHORT_TEXT_BYTES, hash(tuple(sorted(wording(text))))


def _are_worded_alike(
    firsts: np.ndarray, seconds: np.ndarray, wording_of: Callable[[int], tuple[bool, int]]
) -> np.ndarray:
    """One word or one letter can deny a short text, so its duplicate needs the very same words."""
    distinct, places = np.unique(np.append(firsts, seconds), return_inverse=True)
    wordings = np.array(list(map(wording_of, distinct.tolist())))
    is_short, hashes = wordings[places].T.reshape(2, 2, -1)  # [side, pairs] each
    return (hashes[0] == hashes[1]) | ~is_short.any(axis=0)


def _dice_coefficients(
    firsts: np.ndarray, seconds: np.ndarray, words_in: Callable[[int], np.ndarray]
) -> np.ndarray:
    """For each pair, the share of their terms that both have."""
    from scipy.sparse import csr_matrix  # slow to import

    sides = []
    for documents in (firsts, seconds):
        distinct, places = np.unique(documents, return_inverse=True)
        rows = list(map(words_in, distinct.tolist()))
        ends = np.cumsum([0, *map(len, rows)])
        matrix = (np.ones(ends[-1], np.float32), np.concatenate(rows), ends)
        sides.append((csr_matrix(matrix, (len(rows), 1 << _HASH_BITS)), places, np.diff(ends)))
    (left, rows_at, left_sizes), (right, columns_at, right_sizes) = sides
    both = (left @ right.T).toarray()[rows_at, columns_at]
    return 2 * both / (left_sizes[rows_at] + right_sizes[columns_at])


def _join_groups(groups: np.ndarray, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_matrix, csgraph

    ends = groups[firsts], groups[seconds]
    links = coo_matrix((np.ones(len(firsts), bool), ends), shape=(len(groups), len(groups)))
    return csgraph.connected_components(links, directed=False)[1][groups]
