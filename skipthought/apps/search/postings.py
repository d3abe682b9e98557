"""The inverted index: a text's terms and stems as 32-bit keys, and the passages that hold each."""

from __future__ import annotations

import re
import zlib
from array import array
from functools import lru_cache
from typing import Callable, Iterable, NamedTuple, Sequence

import numpy as np

from skipthought.base.compiling import compiled
from skipthought.text.bags import Bag, damping
from skipthought.text.stems import stem_of, stems_of
from skipthought.text.tokens import Memo
from skipthought.word_channel.terms import PIECE_MARK, Terms

# A key is a hash, with its kind in the two lowest bits.
WORD, PIECE, STEM = range(3)
KIND_MASK = 3
_DIGIT = re.compile(r"\d")
_JOINER = re.compile(r"([._\-]+)")
_LETTER_BY_DIGIT = re.compile(r"(?<=[^\W\d_])[._\-]?(?=\d)|(?<=\d)[._\-]?(?=[^\W\d_])")
_LONGEST_RUN = 4  # words, as in an IP address
# How a key's count in a passage is scored: by BM25 over terms or over stems, or as 1 if it is held.
TERMS, STEMS, COVERAGE = range(3)
COUNT_BITS = 8  # a posting is a passage's place in its block, and then the key's count in it
_COUNT_MASK = (1 << COUNT_BITS) - 1
_POSTINGS_TO_COMPILE = 30_000_000  # NumPy reads that many in the time that Numba takes to start
_MOST_KEYS = 1 << 17  # whose frequencies are remembered


class TermKeys(Terms):
    """The word channel's terms and the words' stems. Unseen ones stay distinct by their hashes."""

    def __init__(self, language: str) -> None:
        super().__init__([], buckets=2**32, version=2)
        self.language = language  # of the words in Latin letters
        self._stem_keys = Memo(lambda form: [_key(each, STEM) for each in stems_of(form, language)])
        self._run_key = Memo(lambda run: _key(stem_of(run, language), STEM))

    def row_of(self, term: str) -> int:
        return _key(term, PIECE if term.startswith(PIECE_MARK) else WORD)

    def stem_keys(self, form: str) -> list[int]:
        return self._stem_keys[form]

    def whole_keys(self, form: str) -> list[int]:
        """A passage that holds the form has all of these, even if more is joined to it."""
        runs = [] if form.isalnum() else self._run_keys(_JOINER.split(form), _LONGEST_RUN)
        return runs or self.stem_keys(form)[:1]

    def _run_keys(self, words: list[str], length: int) -> list[int]:
        """Of each run of that many words. Every second item of `words` is a joiner."""
        size = 2 * length - 1
        starts = range(0, len(words) - size + 1, 2)
        return [self._run_key["".join(words[at : at + size])] for at in starts]

    def _form_bytes(self, form: str) -> bytes:
        return super()._form_bytes(form) + array("I", self.stem_keys(form)).tobytes()


class PassageKeys(TermKeys):
    """A passage also holds the runs of its joined words: hadoop-3.3.1-aarch64 holds 3.3.1."""

    def _form_bytes(self, form: str) -> bytes:
        if form.isalnum():  # a short cut, to the same result
            return super()._form_bytes(form)
        words = _JOINER.split(form)
        lengths = range(1, min(_LONGEST_RUN, len(words) // 2) + 1)
        runs = {key for length in lengths for key in self._run_keys(words, length)}
        inner = sorted(runs.difference(self.stem_keys(form)))
        return super()._form_bytes(form) + array("I", inner).tobytes()


@lru_cache(maxsize=1)
def keys_of(language: str) -> TermKeys:
    """An index's searches share one, with all the words that it remembers."""
    return TermKeys(language)


@lru_cache(maxsize=1)
def passage_keys_of(language: str) -> PassageKeys:
    return PassageKeys(language)


def is_a_code(form: str) -> bool:
    """A word with a digit has no near spellings: md5sum is not md5, and 1341 is not 1340."""
    return bool(_DIGIT.search(form))


def respellings(form: str) -> list[str]:
    """With its letters and digits joined in each way: utf8, utf-8, utf_8 and utf.8."""
    return [_LETTER_BY_DIGIT.sub(joiner, form) for joiner in ("", "-", "_", ".")]


def _key(term: str, kind: int) -> int:
    return (zlib.crc32(term.encode()) & ~KIND_MASK) + kind


class WeightedKey(NamedTuple):
    key: int
    scoring: int  # TERMS, STEMS or COVERAGE
    weight: float


def inverted_lists(keys: Bag) -> dict[str, np.ndarray]:
    """The arrays that a block stores of its passages' keys."""
    passages = keys.owners()
    is_stem = (keys.ids & KIND_MASK) == STEM
    counts = np.minimum(keys.counts, _COUNT_MASK).astype(np.int64)
    postings = ((passages << COUNT_BITS) + counts).astype(np.uint64)
    # One sort puts the keys in order, and each key's postings beside it.
    pairs = np.sort((keys.ids.astype(np.uint64) << 32) + postings)
    ordered = pairs >> 32
    starts = np.flatnonzero(np.diff(ordered.astype(np.int64), prepend=-1))
    return {
        "lengths": np.bincount(2 * passages + is_stem, keys.counts, 2 * len(keys.sizes)),
        "keys": ordered[starts],
        "bounds": np.append(starts, len(pairs)),
        "postings": pairs & 0xFFFFFFFF,
    }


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

    def frequencies(self, keys: np.ndarray) -> np.ndarray:
        starts, ends = self.spans(keys)
        if self.dead is None:
            return ends - starts
        is_dead = self.dead.take(_gathered(self.postings, starts, ends) >> COUNT_BITS)
        owners = np.cumsum(ends - starts).searchsorted(np.flatnonzero(is_dead), "right")
        return ends - starts - np.bincount(owners, minlength=len(keys))


class Postings:
    def __init__(
        self, blocks: Sequence[Callable[[str], np.ndarray]], firsts: np.ndarray, live: np.ndarray
    ) -> None:
        """Each block gives its arrays by name. `firsts` has their first passages, and the end."""
        self._firsts = firsts.tolist()
        lives = np.split(live, firsts[1:-1])
        lengths = [block("lengths").reshape(-1, 2) for block in blocks]
        totals = sum(length[is_live].sum(axis=0) for length, is_live in zip(lengths, lives))
        means = np.maximum(1, totals / max(1, np.count_nonzero(live)))
        self._lists = []
        for block, is_live, length in zip(blocks, lives, lengths):
            dampings = np.zeros((3, len(is_live)), np.float32)
            dampings[[TERMS, STEMS]] = damping(length / means).T
            keys, bounds, postings = map(block, ("keys", "bounds", "postings"))
            dead = None if is_live.all() else ~is_live
            self._lists.append(_Lists(keys, bounds, postings, dampings, dead))
        self._frequencies: dict[int, int] = {}
        self._read_count = 0

    def frequencies(self, keys: Iterable[int]) -> dict[int, int]:
        """The document frequency of each: how many live passages hold it."""
        if len(self._frequencies) > _MOST_KEYS:
            self._frequencies = {}
        known = self._frequencies
        keys = list(keys)
        new = np.array([key for key in keys if key not in known], "<u4")
        if len(new):
            counts = sum((lists.frequencies(new) for lists in self._lists), np.zeros(len(new), int))
            known.update(zip(new.tolist(), counts.tolist()))
        return {key: known[key] for key in keys}

    def scores(self, weighted: Sequence[WeightedKey]) -> np.ndarray:
        """[scorings, passages]: the sums of weight * count / (count + damping)."""
        frequencies = self.frequencies(each.key for each in weighted)
        held = [each for each in weighted if frequencies[each.key]]
        scores = np.zeros((3, self._firsts[-1]), np.float32)
        if not held:
            return scores
        keys = np.array([each.key for each in held], "<u4")
        scorings = np.array([each.scoring for each in held])
        weights = np.array([each.weight for each in held], np.float32)
        self._read_count += sum(frequencies.values())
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
