"""The inverted lists of a snapshot's blocks: which passages hold each key, and how often."""

from __future__ import annotations

from typing import Iterable, NamedTuple, Sequence

import numpy as np

from skipthought.apps.search.blocks import COUNT_BITS, PassageBlock
from skipthought.base.compiling import compiled
from skipthought.text.bags import damping

# How a key's count in a passage is scored: by BM25 over terms or over stems, or as 1 if it is held.
TERMS, STEMS, HELD = range(3)
_COUNT_MASK = (1 << COUNT_BITS) - 1
_POSTINGS_TO_COMPILE = 30_000_000  # NumPy reads that many in the time that Numba takes to start
_MOST_KEYS = 1 << 17  # whose holders are remembered


class WeightedKey(NamedTuple):
    key: int
    scoring: int  # TERMS, STEMS or HELD
    weight: float


class _Lists(NamedTuple):
    """Those of one block."""

    keys: np.ndarray
    bounds: np.ndarray
    postings: np.ndarray
    dampings: np.ndarray  # [scorings, passages]
    dead: np.ndarray | None  # [passages], if any is

    def spans(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each key's postings start and end."""
        starts = self.bounds[self.keys.searchsorted(keys, "left")]
        return starts, self.bounds[self.keys.searchsorted(keys, "right")]

    def holders(self, keys: np.ndarray) -> np.ndarray:
        starts, ends = self.spans(keys)
        if self.dead is None:
            return ends - starts
        is_dead = self.dead.take(_gathered(self.postings, starts, ends) >> COUNT_BITS)
        owners = np.cumsum(ends - starts).searchsorted(np.flatnonzero(is_dead), "right")
        return ends - starts - np.bincount(owners, minlength=len(keys))


class Postings:
    def __init__(
        self, blocks: Sequence[PassageBlock], firsts: np.ndarray, live: np.ndarray
    ) -> None:
        """`firsts` has each block's first passage, and then the end. `live` is by passage."""
        self._firsts = firsts.tolist()
        lives = np.split(live, firsts[1:-1])
        lengths = [block.array("lengths").reshape(-1, 2) for block in blocks]
        totals = sum(length[is_live].sum(axis=0) for length, is_live in zip(lengths, lives))
        means = np.maximum(1, totals / max(1, np.count_nonzero(live)))
        self._lists = []
        for block, is_live, length in zip(blocks, lives, lengths):
            dampings = np.zeros((3, len(is_live)), np.float32)
            dampings[[TERMS, STEMS]] = damping(length / means).T
            keys, bounds, postings = map(block.array, ("keys", "bounds", "postings"))
            dead = None if is_live.all() else ~is_live
            self._lists.append(_Lists(keys, bounds, postings, dampings, dead))
        self._holders: dict[int, int] = {}
        self._read_count = 0

    def holders(self, keys: Iterable[int]) -> dict[int, int]:
        """How many live passages hold each."""
        if len(self._holders) > _MOST_KEYS:
            self._holders = {}
        known = self._holders
        keys = list(keys)
        new = np.array([key for key in keys if key not in known], "<u4")
        if len(new):
            counts = sum((lists.holders(new) for lists in self._lists), np.zeros(len(new), int))
            known.update(zip(new.tolist(), counts.tolist()))
        return {key: known[key] for key in keys}

    def scores(self, weighted: Sequence[WeightedKey]) -> np.ndarray:
        """[scorings, passages]: the sums of weight * count / (count + damping)."""
        holders = self.holders(each.key for each in weighted)
        held = [each for each in weighted if holders[each.key]]
        scores = np.zeros((3, self._firsts[-1]), np.float32)
        if not held:
            return scores
        keys = np.array([each.key for each in held], "<u4")
        scorings = np.array([each.scoring for each in held])
        weights = np.array([each.weight for each in held], np.float32)
        self._read_count += sum(holders.values())
        add = compiled(_add_by_loop) if self._read_count > _POSTINGS_TO_COMPILE else _add_by_numpy
        for lists, first, end in zip(self._lists, self._firsts, self._firsts[1:]):
            sums = scores[:, first:end]
            add(lists.postings, *lists.spans(keys), scorings, weights, lists.dampings, sums)
        return scores


def _gathered(postings: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    spans = zip(starts.tolist(), ends.tolist())
    return np.concatenate([postings[start:end] for start, end in spans])


def _add_by_numpy(
    postings: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    scorings: np.ndarray,
    weights: np.ndarray,
    dampings: np.ndarray,
    sums: np.ndarray,
) -> None:
    found = _gathered(postings, starts, ends)
    places = np.repeat(scorings * sums.shape[1], ends - starts) + (found >> COUNT_BITS)
    counts = (found & _COUNT_MASK).astype(np.float32)
    values = np.repeat(weights, ends - starts) * counts / (counts + dampings.take(places))
    sums += np.bincount(places, values, sums.size).reshape(sums.shape)


def _add_by_loop(
    postings: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    scorings: np.ndarray,
    weights: np.ndarray,
    dampings: np.ndarray,
    sums: np.ndarray,
) -> None:
    for key in range(len(starts)):
        key_sums = sums[scorings[key]]
        key_dampings = dampings[scorings[key]]
        weight = weights[key]
        for posting in postings[starts[key] : ends[key]]:
            passage = np.uint32(posting >> COUNT_BITS)
            count = np.float32(posting & _COUNT_MASK)
            key_sums[passage] += weight * count / (count + key_dampings[passage])
