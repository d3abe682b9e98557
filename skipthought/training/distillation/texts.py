"""The texts that a teacher is asked about."""

from __future__ import annotations

import itertools
import random
from collections import Counter
from typing import Callable, Iterable, Iterator, Sequence

import regex

from skipthought.text.subwords import tokens_by_id
from skipthought.text.teacher_tokens import TeacherTokenizer
from skipthought.text.terms import folded
from skipthought.text.tokens import UNSPACED_SCRIPTS

_MOST_WORDS = 30_000
_SENTENCE_UNITS = 40
_ALTERED_UNITS = 10
_COMMON_UNITS = 150
_REPLACED_SHARE = 0.7
_RANK_OFFSET = 2000  # a word is drawn in proportion to 1 / (this + its rank)
_ALTERED_A_SENTENCE = 2
_LEAST_ALTERED = 100_000
# A word with the space after it, or two characters of a script that has no spaces.
_UNIT = regex.compile(rf"(?:[{UNSPACED_SCRIPTS}]\pM*){{1,2}}\s*|[^\s{UNSPACED_SCRIPTS}]+\s*")
_CORE = regex.compile(r"[\w\pM']+")


def teachers_words(teacher: TeacherTokenizer, sentences: Sequence[str]) -> list[str]:
    """The whole words of its vocabulary that are in the corpus's alphabet, the commonest first."""
    letters = set("".join(sentences).lower()) | set("0123456789")
    words = (token.lstrip("▁Ġ").lower() for token in tokens_by_id(teacher.definition))
    usable = (word for word in dict.fromkeys(words) if word.isalnum() and letters.issuperset(word))
    bare = len(teacher.ids(""))
    whole = (word for word in usable if len(teacher.ids(word)) == bare + 1)
    return list(itertools.islice(whole, _MOST_WORDS))


def target_texts(
    sentences: Sequence[str], words: Sequence[str], cost: Callable[[str], int], budget: int
) -> tuple[list[str], int]:
    """Single words and then longer texts, within a budget of tokens, and how many are words.

    The longer ones are the corpus's sentences, and altered sentences that hold the teacher's words.
    Those show how much each word counts in a sentence, even if the corpus lacks it.
    """
    draw = random.Random(0)
    uses = Counter(word for text in sentences for word in _CORE.findall(text.lower()))
    common = {folded(word) for word, _ in uses.most_common(_COMMON_UNITS)}
    chances = list(itertools.accumulate(1 / (_RANK_OFFSET + rank) for rank in range(len(words))))

    def window(text: str, length: int) -> list[str]:
        units = _UNIT.findall(text)
        start = draw.randrange(max(1, len(units) - length + 1))
        return units[start : start + length]

    def replacement(match: regex.Match[str]) -> str:
        is_kept = folded(match[0]) in common or draw.random() > _REPLACED_SHARE
        return match[0] if is_kept else draw.choices(words, cum_weights=chances)[0]

    def altered() -> Iterator[str]:
        count = max(_ALTERED_A_SENTENCE * len(sentences), min(_LEAST_ALTERED, 20 * len(sentences)))
        for text in itertools.islice(itertools.cycle(sentences), count if words else 0):
            yield "".join(_CORE.sub(replacement, unit) for unit in window(text, _ALTERED_UNITS))

    def take_within_budget(texts: Iterable[str], share: float) -> list[str]:
        nonlocal budget
        chosen = []
        floor = budget * (1 - share)
        for text in map(str.strip, texts):
            if budget - cost(text) < floor:
                break
            budget -= cost(text)
            chosen.append(text)
        return chosen

    repeated = [
        word for word, count in uses.most_common(_MOST_WORDS) if count > 1 and len(word) < 30
    ]
    alternating = itertools.chain.from_iterable(itertools.zip_longest(repeated, words))
    singles = take_within_budget(dict.fromkeys(filter(None, alternating)), 0.2)
    real = take_within_budget(("".join(window(text, _SENTENCE_UNITS)) for text in sentences), 0.5)
    return singles + real + take_within_budget(altered(), 1), len(singles)
