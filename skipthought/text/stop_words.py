"""Function words, which name no subject. They are never left out of a vector or a ranking."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache
from pathlib import Path

import yaml

_LEAST_SHARE = 0.06  # of the words, which a language's list must cover to count
_BY_SCRIPT = ("russian", "arabic", "chinese", "japanese")  # no other language shares their words


def is_stop_word(word: str, language: str) -> bool:
    """`language` is that of the words in Latin letters, as Snowball names it."""
    is_an_acronym = len(word) > 1 and word.isupper()  # such as IT or US
    lists = (_lists().get(name, ()) for name in (language, *_BY_SCRIPT))
    return not is_an_acronym and any(word.lower() in words for words in lists)


def stop_words_among(counts: Counter[str]) -> set[str]:
    """Those of English, and of each other language that these lower-case words are partly in."""
    least = _LEAST_SHARE * sum(counts.values())
    covered = {name: sum(counts[word] for word in words) for name, words in _lists().items()}
    floor = max(least, max(covered.values()) / 2)
    names = ["english", *_BY_SCRIPT, *(name for name in covered if covered[name] >= floor)]
    return {word for name in names for word in _lists()[name]}


@lru_cache(maxsize=None)
def _lists() -> dict[str, frozenset[str]]:
    content = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))
    return {language: frozenset(words.split()) for language, words in content.items()}
