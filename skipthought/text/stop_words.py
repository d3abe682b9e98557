"""Function words, which name no subject. They are never left out of a vector or a ranking."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Iterable

import numpy as np
import yaml

_CLEAR_LEAD = 2  # stop words
_LEAST_TEXTS = 2
_LEAST_SHARE = 0.001  # of the texts
# No language in Latin letters shares their words.
_ALPHABETS = ("russian", "greek", "arabic", "hebrew", "hindi", "thai", "korean")
_BY_SCRIPT = (*_ALPHABETS, "chinese", "japanese")


def is_stop_word(word: str, language: str) -> bool:
    """`language` is that of the words in Latin letters, as Snowball names it."""
    is_an_acronym = len(word) > 1 and word.isupper()  # such as IT or US
    lists = (_lists().get(name, ()) for name in (language, *_BY_SCRIPT))
    return not is_an_acronym and any(word.lower() in words for words in lists)


@lru_cache(maxsize=None)
def stop_words_of(language: str) -> frozenset[str]:
    """With those of English and of other scripts, which a text in any language may quote."""
    lists = (_lists().get(name, ()) for name in (language, "english", *_BY_SCRIPT))
    return frozenset().union(*lists)


def stop_word_counts(words: Iterable[str]) -> dict[str, int]:
    """How many of these lower-case words each language's list holds."""
    distinct = set(words)
    return {language: len(distinct & each) for language, each in _lists().items()}


def languages_of(texts: Iterable[Iterable[str]]) -> list[str]:
    """For each text's lower-case words, the language whose list holds most of them, or "".

    "Die" is English too, so a language counts only if it fits several texts clearly better than
    English and the commoner languages do.
    """
    lists = _lists()
    hits = np.array([[len(words & each) for each in lists.values()] for words in map(set, texts)])
    names = list(lists)
    present = [names.index("english")]
    while True:
        leads = hits - hits[:, present].max(axis=1, keepdims=True)
        is_clear = leads >= _CLEAR_LEAD
        best = int((leads * is_clear).sum(axis=0).argmax())
        if is_clear[:, best].sum() < max(_LEAST_TEXTS, _LEAST_SHARE * len(hits)):
            break
        present.append(best)
    present.sort(key=lambda column: -hits[:, column].sum())  # a tie goes to the commoner
    likeliest = np.array(present)[hits[:, present].argmax(axis=1)]
    return [names[column] if counts[column] else "" for column, counts in zip(likeliest, hits)]


@lru_cache(maxsize=None)
def _lists() -> dict[str, frozenset[str]]:
    content = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))
    return {language: frozenset(words.split()) for language, words in content.items()}
