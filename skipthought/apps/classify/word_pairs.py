"""Pairs of neighbouring words, which a classifier reads beside the word channel's terms."""

from __future__ import annotations

from collections import Counter
from typing import Iterable

from skipthought.text.forms import words_of

_JOINER = "␣"
_EDGE = "|"
_MOST_PAIRS = 100_000


def pairs_in(text: str) -> list[str]:
    """The text's start and its end count as words, so a first or last word has a pair too."""
    words = [_EDGE, *words_of(text), _EDGE]
    return [first + _JOINER + second for first, second in zip(words, words[1:])]


def common_pairs(texts: Iterable[str]) -> dict[str, int]:
    """Those that at least two of the texts have, each with the number that do."""
    counts = Counter(pair for text in texts for pair in dict.fromkeys(pairs_in(text)))
    return {pair: count for pair, count in counts.most_common(_MOST_PAIRS) if count > 1}


def pair_rules() -> dict[str, str]:
    """The constants of these rules, for programs that do not have this package."""
    return {"pair_joiner": _JOINER, "pair_edge": _EDGE}
