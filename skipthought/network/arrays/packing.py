"""Sentences and bags, laid out so that arrays compute nothing for padding."""

from __future__ import annotations

import itertools
from typing import Any, Sequence

import numpy as np

from skipthought.base.devices import ArrayModule, module_of
from skipthought.base.threads import in_parallel
from skipthought.text.bags import Bag
from skipthought.text.vocab import END

_CPU_BATCH_ENTRIES = 1 << 10  # so that a batch stays in the cache
_GPU_BATCH_ENTRIES = 1 << 18
# One matrix product serves the rows that more than this share of the texts use. It multiplies many
# zeros, but is still faster than fetching those rows for each text.
_COMMON_SHARE = 1 / 40
_LEAST_USES = 8


class Packed:
    """Sentences to be read a position at a time."""

    per_text: np.ndarray | None = None  # how many each text has

    def __init__(self, ids: np.ndarray, lengths: np.ndarray) -> None:
        """`ids` stand sentence after sentence."""
        is_met = np.bincount(ids) > 0
        self.words = np.flatnonzero(is_met)  # the ids met, in order
        self._places = (np.cumsum(is_met) - 1)[ids]
        self.lengths = lengths
        self._starts = np.cumsum(self.lengths) - self.lengths

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]]) -> Packed:
        ids = np.fromiter(itertools.chain.from_iterable(sentences), np.int64)
        return cls(ids, np.fromiter(map(len, sentences), np.int64))

    def by_step(self, rows: np.ndarray, xp: ArrayModule = np) -> list[np.ndarray]:
        """For each position, the places among `words` of those rows that reach it.

        `rows` come longest first, so those still going are always the first ones.
        """
        lengths = self.lengths[rows]
        is_live = np.arange(lengths.max(initial=0))[:, None] < lengths  # [steps, rows]
        steps, ranks = np.nonzero(is_live)
        places = xp.asarray(self._places[self._starts[rows][ranks] + steps])
        ends = np.cumsum(is_live.sum(axis=1)).tolist()
        return [places[start:end] for start, end in zip([0, *ends], ends)]


class SentenceBatch:
    """Some rows of packed sentences, longest first, and what has been computed for them."""

    def __init__(self, sentences: Packed, rows: np.ndarray, xp: ArrayModule) -> None:
        self.lengths = sentences.lengths[rows]
        self.words = sentences.by_step(rows, xp)
        self.steps = range(len(self.words))
        self.computed: dict[object, Any] = {}


def pack_sentences(sentences: Sequence[Sequence[int]]) -> Packed:
    """The encoder reads `w1 … wn </s>`, so even a blank line has a token."""
    return Packed.of([[*sentence, END] for sentence in sentences])


def longest_first(lengths: np.ndarray, rows: int, cells: float = np.inf) -> list[np.ndarray]:
    """Batches of similar length. Each has at most `rows` rows and, if padded, `cells` cells."""
    order = np.argsort(-lengths, kind="stable")
    batches = []
    while len(order):
        count = int(max(1, min(rows, cells / max(1, lengths[order[0]]))))
        batches.append(order[:count])
        order = order[count:]
    return batches


def bag_sums(rows: Any, bag: Bag, shares: np.ndarray) -> Any:
    """[texts, size]: each text's sum of its entries' rows, weighted by `shares`."""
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
