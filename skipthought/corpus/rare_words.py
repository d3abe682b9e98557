"""Finds the words that stand in only one phrase. One may be a name or a password."""

from __future__ import annotations

from typing import Iterable

import numpy as np

from skipthought.corpus.store import Corpus
from skipthought.text.vocab import MAX_TOKENS

MOST_COPIES = 20  # a text that occurs more often is a form letter
_REACH = 2  # words on each side


def in_one_phrase(blocks: Iterable[tuple[np.ndarray, np.ndarray]], size: int) -> np.ndarray:
    """Whether each of `size` ids is rare and always has the same words round it.

    So a copy of its sentence, even in a reply, does not count. A block has some sentences' ids,
    joined, and their lengths.
    """
    codes = np.random.RandomState(0).randint(1, 2**62, size, np.int64).astype(np.uint64)
    holder = np.zeros(size, np.uint64)  # the hash of some phrase that holds the id
    is_shared = np.zeros(size, bool)
    uses = np.zeros(size, np.int64)
    for ids, lengths in blocks:
        sums = np.append(np.uint64(0), np.cumsum(codes[ids]))
        places = np.arange(len(ids))
        ends = np.repeat(np.cumsum(lengths), lengths)
        starts = ends - np.repeat(lengths, lengths)
        hashes = (
            sums[np.minimum(places + _REACH + 1, ends)] - sums[np.maximum(places - _REACH, starts)]
        )
        is_new = uses[ids] == 0
        holder[ids[is_new]] = hashes[is_new]
        is_shared[ids[holder[ids] != hashes]] = True
        uses += np.bincount(ids, minlength=size)
    return (uses > 0) & (uses <= MOST_COPIES) & ~is_shared


def stored_vocabulary(corpus: Corpus) -> list[str]:
    """The vocabulary as a bundle lists it, with hashes for the words of only one phrase."""
    is_rare = (corpus.counts > 0) & (corpus.counts <= MOST_COPIES)
    if is_rare.any():
        sentences = corpus.sentences
        blocks = (
            (sentences.read(rows, MAX_TOKENS), np.minimum(sentences.lengths(rows), MAX_TOKENS))
            for rows in corpus.train.row_blocks()
        )
        is_rare = in_one_phrase(blocks, len(corpus.vocabulary)) | (corpus.counts == 1)
    return corpus.vocabulary.stored_tokens(is_rare)
