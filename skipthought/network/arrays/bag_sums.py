"""Each text's weighted sum of some rows of a table."""

from __future__ import annotations

from typing import Any

import numpy as np

from skipthought.base.devices import module_of
from skipthought.base.threads import in_parallel
from skipthought.network.arrays.packing import longest_first
from skipthought.text.bags import Bag

_CPU_BATCH_ENTRIES = 1 << 10  # so that a batch stays in the cache
_GPU_BATCH_ENTRIES = 1 << 18
# One matrix product serves the rows that more than this share of the texts use. It multiplies many
# zeros, but is still faster than fetching those rows for each text.
_COMMON_SHARE = 1 / 40
_LEAST_USES = 8


def bag_sums(rows: Any, bag: Bag, shares: np.ndarray) -> Any:
    """[texts, size]. `shares` has a weight for each of the bag's entries."""
    xp = module_of(rows)
    texts = len(bag.sizes)
    if texts < _LEAST_USES:
        return _fetched_sums(rows, bag, shares)
    is_common = np.bincount(bag.ids) >= max(_LEAST_USES, _COMMON_SHARE * texts)
    common = np.flatnonzero(is_common)
    columns = np.cumsum(is_common) - 1
    owners = bag.owners()
    is_dense = is_common[bag.ids]
    dense = np.zeros((texts, len(common)), np.float32)
    dense[owners[is_dense], columns[bag.ids[is_dense]]] = shares[is_dense]
    rest = np.flatnonzero(~is_dense)
    rare = Bag(bag.ids[rest], bag.counts[rest], np.bincount(owners[rest], minlength=texts))
    sums = _fetched_sums(rows, rare, shares[rest])
    vectors = rows[xp.asarray(common)].astype(np.float32, copy=False)

    def add_common(start: int) -> None:
        sums[start : start + 256] += xp.asarray(dense[start : start + 256]) @ vectors

    in_parallel(add_common, range(0, texts, 256), threads=xp is np)
    return sums


def _fetched_sums(rows: Any, bag: Bag, shares: np.ndarray) -> Any:
    xp = module_of(rows)
    starts = np.cumsum(bag.sizes) - bag.sizes
    sums = xp.zeros((len(bag.sizes), rows.shape[1]), np.float32)

    def sum_batch(texts: np.ndarray) -> None:
        columns = np.arange(bag.sizes[texts[0]])
        is_real = columns < bag.sizes[texts, None]  # [texts, entries]
        entries = np.where(is_real, starts[texts, None] + columns, 0)
        vectors = rows[xp.asarray(bag.ids[entries])].astype(np.float32, copy=False)
        weights = xp.asarray(np.where(is_real, shares[entries], 0)[:, None])  # [texts, 1, entries]
        sums[xp.asarray(texts)] = (weights @ vectors)[:, 0]

    most_entries = _CPU_BATCH_ENTRIES if xp is np else _GPU_BATCH_ENTRIES
    in_parallel(sum_batch, longest_first(bag.sizes, len(bag.sizes), most_entries), threads=xp is np)
    return sums
