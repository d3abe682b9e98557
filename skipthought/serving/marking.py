"""Finds the words of a passage that match a query, for the search page to mark."""

from __future__ import annotations

import itertools

import regex

from skipthought.indexing import Index, telling_terms
from skipthought.text.terms import PIECE_MARK, forms_of, terms_of
from skipthought.text.tokens import UNSPACED_SCRIPTS

_MOST_COMMON = 0.3  # marking a word that most passages hold would say nothing
_UNSPACED = rf"[{UNSPACED_SCRIPTS}\p{{Hangul}}]"
_UNIT = regex.compile(rf"(?V1)({_UNSPACED}\p{{M}}*)|[\w--{_UNSPACED}]+")


def terms_to_mark(index: Index, query: str) -> set[str]:
    """The query's words and stems. If all of them are common, it keeps them all."""
    terms = _whole_terms(query)
    return telling_terms(index, terms, _MOST_COMMON) or terms


def marked_parts(text: str, terms: set[str]) -> list[str]:
    """The whole text in parts, which are plain and marked in turn. The first is plain."""
    is_marked = [False] * len(text)
    units = list(_UNIT.finditer(text))
    for unit, following in itertools.zip_longest(units, units[1:]):
        start, end = unit.span()
        if unit[1] and following and following[1] and following.start() == end:
            end = following.end()  # a script without spaces matches by pairs of characters
        if not terms.isdisjoint(_whole_terms(text[start:end])):
            is_marked[start:end] = [True] * (end - start)
    runs = itertools.groupby(zip(is_marked, text), lambda pair: pair[0])
    parts = ["".join(character for _, character in run) for _, run in runs]
    return ["", *parts] if text and is_marked[0] else parts


def _whole_terms(text: str) -> set[str]:
    return {term for form in forms_of(text) for term in terms_of(form) if term[0] != PIECE_MARK}
