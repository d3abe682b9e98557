"""Snowball's stems, which join a word's forms by the grammar of its language."""

from __future__ import annotations

import itertools
import unicodedata
from functools import lru_cache
from typing import Any, Iterable, Sequence

import Stemmer

from skipthought.base.errors import UserError
from skipthought.text.forms import folded, parts_of, unaccented, ungrouped
from skipthought.text.stop_words import stop_word_counts

WORDS_TO_JUDGE = 3000
# Each of these scripts has one stemmer, so an index of several languages can use them all.
_BY_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
# Earlier forms of two stemmers that Snowball also has.
_SUPERSEDED = ("porter", "dutch_porter")
_LEAST_LEAD = 10  # in stems. In a short text, any language may be ahead of English by chance
_COMMONEST = 100  # words
_LEAST_STOP_WORDS = 15  # among those. A related language has up to about 12


def language_of(words: Sequence[str]) -> str:
    """By the stop words among the commonest words or else, by whose stemmer joins the most."""
    names = [name for name in Stemmer.algorithms() if name not in _SUPERSEDED]
    hits = stop_word_counts(words[:_COMMONEST])
    best = max(names, key=lambda name: hits.get(name, 0))
    if hits.get(best, 0) >= _LEAST_STOP_WORDS:
        return best
    # A stemmer that cuts much, as Catalan's does, joins many words of any language.
    names = [name for name in names if name not in hits or hits[name] >= hits["english"]]
    counts = {name: len(set(stemmer(name).stemWords(list(words)))) for name in names}
    best = min(names, key=counts.__getitem__)
    return best if counts["english"] - counts[best] >= _LEAST_LEAD else "english"


def latin_language_of(tokens: Iterable[str]) -> str:
    """`tokens` come the commonest first."""
    words = (token.lower() for token in tokens if token.isalpha() and _script(token) == "LATIN")
    return language_of(list(itertools.islice(words, WORDS_TO_JUDGE)))


def stems_of(form: str, latin_language: str) -> list[str]:
    """The stem of the whole form first. An identifier also gives those of its parts."""
    words = [form] if ungrouped(form) else dict.fromkeys([form, *parts_of(form)])
    return [stem_of(word, latin_language) for word in words]


def stem_of(word: str, latin_language: str) -> str:
    digits = ungrouped(word)
    if digits:
        return digits
    if word.isascii():
        return stemmer(latin_language).stemWord(word.lower())
    stem = stemmer(_BY_SCRIPT.get(_script(word), latin_language)).stemWord(word.lower())
    return unaccented(folded(stem or word))


@lru_cache(maxsize=None)
def stemmer(language: str) -> Any:
    if language not in Stemmer.algorithms():
        raise UserError(f"This needs the stemmer for {language}. Install a newer PyStemmer.")
    return Stemmer.Stemmer(language, 0)  # with no cache, so that threads can share it


def _script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]
