"""Finds what only one text holds. It may be a name or a password, so a bundle must not spell it.

A corpus is streamed, and judged by the phrases that a word is in. Labelled rows are in memory, and
are also judged whole, since a pile may hold a text twice: cut short, or with other markup.
"""

from __future__ import annotations

from typing import Iterable

import numpy as np
from scipy.sparse import csr_matrix

from skipthought.base.reading import in_blocks
from skipthought.corpus.store import Corpus
from skipthought.text.subwords import LEARNT
from skipthought.text.vocab import MAX_TOKENS

MOST_COPIES = 20  # a text that occurs more often is a form letter
_REACH = 2  # words on each side
_COPY_SHARE = 0.7  # of a copy's words, which the longer text has too
_BLOCK = 5000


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
    if corpus.tokenizer.name == LEARNT:  # no piece was learnt from such a word
        return corpus.vocabulary.tokens
    is_rare = (corpus.counts > 0) & (corpus.counts <= MOST_COPIES)
    if is_rare.any():
        sentences = corpus.sentences
        blocks = (
            (sentences.read(rows, MAX_TOKENS), np.minimum(sentences.lengths(rows), MAX_TOKENS))
            for rows in corpus.train.row_blocks()
        )
        is_rare = in_one_phrase(blocks, len(corpus.vocabulary)) | (corpus.counts == 1)
    return corpus.vocabulary.stored_tokens(is_rare)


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
