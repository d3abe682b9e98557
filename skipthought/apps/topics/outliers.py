"""Finds the texts that get no topic: replies that say nothing, and texts with many copies.

A clustering puts "No comment" somewhere, as it does every text. No list could have such replies in
every language, but none of their words is typical of the longer texts that they were put with.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple, Sequence

import numpy as np

from skipthought.apps.topics.clustering import members
from skipthought.apps.topics.naming import words_in
from skipthought.corpus.rare_words import held_matrix
from skipthought.text.forms import is_unspaced
from skipthought.text.stop_words import languages_of, stop_words_of

_CHARACTERS = 1000  # that are read of each text
_STEM_LENGTH = 5
_BRIEF = 3  # words, other than stop words. Many people may write so few alike
_TERSE = 4  # words of any kind
_REPEATED = 3  # rows
_LEAST_LIFT = 3  # how much commoner a typical word is in its topic than in the others
_COMMON = 0.1  # of a topic's texts
_LEAST_COPIES = 10
_LEAST_LEFT = 0.2  # of a topic's texts. With fewer, the outliers are a topic of their own


class Outliers(NamedTuple):
    is_outlier: np.ndarray  # [texts]
    lacks_a_subject: np.ndarray  # [topics]: whether nearly all its texts would have been outliers


def find_outliers(texts: Sequence[str], labels: np.ndarray, copies: np.ndarray) -> Outliers:
    """The texts are different, and `copies` counts the rows of each."""
    sets: dict[tuple[int, str], int] = {}  # texts that differ only in case, numbers or marks
    keys = zip(labels, (re.sub(r"[\W\d_]+", "", text).casefold() for text in texts))
    owners = np.array([sets.setdefault(key, len(sets)) for key in keys])
    firsts = np.unique(owners, return_index=True)[1]
    copies = np.bincount(owners, copies)
    copies = copies / np.median(copies)  # where most texts are repeated, that sets none apart
    labels = labels[firsts]
    starts = [texts[row].strip()[:_CHARACTERS] for row in firsts]
    words, _ = held_matrix(map(_content_words, starts, languages_of(map(words_in, starts))))
    lengths = words.getnnz(axis=1)
    if not lengths.any():
        return Outliers(np.zeros(len(texts), bool), np.zeros(labels.max() + 1, bool))

    # Only longer texts vouch for a word, or the ways to say nothing would vouch for each other.
    is_longer = lengths >= min(_BRIEF + 1, np.median(lengths))
    topics = members(labels)
    holders = (topics[is_longer].T @ words[is_longer]).tocsr()
    sizes = np.bincount(labels, is_longer)
    rows, columns = words.nonzero()
    size = sizes[labels[rows]]
    inside = np.asarray(holders[labels[rows], columns]).ravel()
    outside = words[is_longer].getnnz(axis=0)[columns] - inside
    inside -= is_longer[rows]
    is_typical = inside * (sizes.sum() - size) >= _LEAST_LIFT * outside * size
    # The more rows a word is to bring with it, the more texts must vouch for it.
    is_typical &= inside >= np.minimum(copies[rows] + 1, np.maximum(_COMMON * size, 1))
    says_nothing = np.bincount(rows, is_typical, len(labels)) == 0

    is_terse = np.array([len(text.split()) <= _TERSE for text in starts])
    is_terse &= lengths <= np.clip(np.median(lengths) / 3, 1, 2)  # a title says more than these
    counts = np.bincount(labels)
    has_many_copies = copies >= np.maximum(_LEAST_COPIES, _COMMON * counts[labels])
    is_outlier = says_nothing & (is_terse | (copies >= _REPEATED))
    is_outlier |= has_many_copies & (lengths > _BRIEF)
    has_a_subject = np.bincount(labels, ~is_outlier) >= _LEAST_LEFT * counts
    return Outliers((is_outlier & has_a_subject[labels])[owners], ~has_a_subject)


def _content_words(text: str, language: str) -> list[str]:
    stop_words = stop_words_of(language)
    words = words_in(text if text.isascii() else _unspaced_stop_words(language).sub(" ", text))
    return [word[:_STEM_LENGTH] for word in words if len(word) > 1 and word not in stop_words]


@lru_cache(maxsize=None)
def _unspaced_stop_words(language: str) -> re.Pattern[str]:
    longest_first = sorted(sorted(stop_words_of(language)), key=len, reverse=True)
    return re.compile("|".join(filter(is_unspaced, longest_first)))
