"""Exact scores of every passage for a query: the cosine, BM25, and their hybrid."""

from __future__ import annotations

from collections import Counter, OrderedDict

import numpy as np
from typing_extensions import Literal

from skipthought.results import Hit
from skipthought.retrieval.keys import TermKeys, key_weight
from skipthought.storage.index_store import COUNT_BITS, IndexStore
from skipthought.text.bm25 import K1, damping, idf

Mode = Literal["hybrid", "vectors", "bm25", "words"]
MODES = ("hybrid", "vectors", "bm25", "words")  # the last is another name for bm25
BM25_SHARE = 0.5  # of the hybrid
_DENSE_SHARE = 0.15  # a term in more of the passages than this is quicker to add as a whole column
_CACHE_BYTES = 200_000_000
_DIGITS = 5


class Snapshot:
    """One state of a store. Use it only inside a transaction that reads that state."""

    def __init__(self, store: IndexStore, earlier: Snapshot | None = None) -> None:
        self._store, self._blocks = store, store.blocks()
        self.keys: TermKeys = earlier.keys if earlier else TermKeys()
        kept = earlier._vectors if earlier else {}
        numbers = [block.number for block in self._blocks]
        self._vectors: dict[int, np.ndarray] = {n: kept[n] for n in numbers if n in kept}
        self._offsets = np.cumsum([0, *(len(block.live) for block in self._blocks)])
        self._offset_of = dict(zip(numbers, self._offsets.tolist()))
        starts = np.concatenate([np.zeros(0, bool), *(each.starts for each in self._blocks)])
        lengths = np.concatenate([np.zeros(0, "<u4"), *(each.lengths for each in self._blocks)])
        self._live = np.concatenate([np.zeros(0, bool), *(each.live for each in self._blocks)])
        self.passages = int(self._live.sum())
        self._firsts = np.flatnonzero(starts)  # of each document, dead ones too
        relative = lengths / max(1, lengths[self._live].sum() / max(1, self.passages))
        self._damping = damping(relative).astype(np.float32)
        self._columns: OrderedDict[int, tuple[np.ndarray | slice, np.ndarray]] = OrderedDict()
        self._cached_bytes = 0

    def cosines(self, queries: np.ndarray) -> np.ndarray:
        """[queries, passages]"""
        cosines = np.empty((len(queries), len(self._live)), np.float32)
        for block, start in zip(self._blocks, self._offsets):
            if block.number not in self._vectors:
                self._vectors[block.number] = self._store.vectors(block)
            cosines[:, start : start + len(block.live)] = queries @ self._vectors[block.number].T
        return cosines

    def bm25(self, query: str) -> np.ndarray:
        """[passages]. A term that the query repeats counts for more, as it does in a passage."""
        scores = np.zeros(len(self._live), np.float32)
        for key, count in sorted(Counter(self.keys.rows_in(query)).items()):
            passages, values = self._column(key)
            scores[passages] += values if count == 1 else values * (count * (K1 + 1) / (count + K1))
        return scores

    def share_with(self, term: str) -> float:
        """The share of the passages that hold a term."""
        return np.count_nonzero(self._column(self.keys.row_of(term))[1]) / max(1, self.passages)

    def hybrid(self, cosines: np.ndarray, bm25: np.ndarray) -> np.ndarray:
        """The weighted mean of the two, each standardised over the live passages."""
        parts = []
        for scores, share in [(cosines, 1 - BM25_SHARE), (bm25, BM25_SHARE)]:
            live = scores if self.passages == len(scores) else scores[self._live]
            parts.append((scores - live.mean()) * np.float32(share / max(live.std(), 1e-4)))
        return parts[0] + parts[1]

    def by_document(self, scores: np.ndarray) -> np.ndarray:
        """The score of each document's best passage, in the store's order. Dead ones have -inf."""
        if len(self._firsts) < len(scores):
            scores = np.maximum.reduceat(scores, self._firsts)
        return np.where(self._live[self._firsts], scores, -np.inf)

    def hits(self, scores: np.ndarray, top: int, least: float = -np.inf) -> list[Hit]:
        """The best documents that score over `least`. Equal ones go by their ids."""
        best = self.by_document(scores)
        threshold = np.partition(best, -top)[-top] if top < len(best) else -np.inf
        hits = []
        for document in np.flatnonzero((best >= threshold - 10.0**-_DIGITS) & (best > least)):
            first, *end = self._firsts[document : document + 2]
            passage = first + scores[first : end[0] if end else None].round(_DIGITS).argmax()
            block = int(np.searchsorted(self._offsets, passage, side="right")) - 1
            place = int(passage - self._offsets[block])
            name, text = self._store.passage(self._blocks[block].number, place)
            hits.append(Hit(name, round(float(best[document]), _DIGITS), text))
        return sorted(hits, key=lambda hit: (-hit.score, hit.id))[:top]

    def _column(self, key: int) -> tuple[np.ndarray | slice, np.ndarray]:
        """The passages that hold a term, and what it adds to each. The last used are kept."""
        if key not in self._columns:
            self._columns[key] = self._read_column(key)
            self._cached_bytes += _bytes_of(self._columns[key])
            while self._cached_bytes > _CACHE_BYTES and len(self._columns) > 1:
                self._cached_bytes -= _bytes_of(self._columns.popitem(last=False)[1])
        self._columns.move_to_end(key)
        return self._columns[key]

    def _read_column(self, key: int) -> tuple[np.ndarray | slice, np.ndarray]:
        rows = self._store.postings(key)
        postings = np.frombuffer(b"".join(data for _, data in rows), "<u4")
        offsets = np.array([self._offset_of[block] for block, _ in rows], np.int64)
        passages = np.repeat(offsets, [len(data) // 4 for _, data in rows]) + (
            postings >> COUNT_BITS
        )
        counts = (postings & ((1 << COUNT_BITS) - 1)).astype(np.float32)
        if self.passages < len(self._live):
            is_live = self._live[passages]
            passages, counts = passages[is_live], counts[is_live]
        weight = np.float32(idf(self.passages, len(passages)) * key_weight(key) * (K1 + 1))
        values = weight * counts / (counts + self._damping[passages])
        if len(passages) <= _DENSE_SHARE * len(self._live):
            return passages, values
        column = np.zeros(len(self._live), np.float32)
        column[passages] = values
        return slice(None), column


def _bytes_of(column: tuple[np.ndarray | slice, np.ndarray]) -> int:
    return 400 + sum(getattr(part, "nbytes", 0) for part in column)
