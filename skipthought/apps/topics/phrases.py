"""The whole words and phrases of each text that could name a topic."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import Iterator, Sequence

import regex

from skipthought.text.stop_words import stop_words_among
from skipthought.text.tokens import UNSPACED_SCRIPTS

_UNSPACED = rf"[[{UNSPACED_SCRIPTS}]--\p{{P}}]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]"
_WORD = rf"{_LETTER}+(?:['’._-]{_LETTER}+)*(?:\+\+|#)?"
_RUN = regex.compile(rf"(?V1){_UNSPACED}+")
_CLAUSE = regex.compile(rf"(?V1){_WORD}(?: {_WORD})*")
_ELISION = regex.compile(r"(?i)\b(?:[cdjlmnst]|qu)['’](?=[aeiouyhàâéèêîôœ])")  # l'homme
_WRAPPING = regex.compile(rf"(?V1)(?<={_UNSPACED})\n(?={_UNSPACED})")
_MOST_WORDS = 3
_LONGEST_WORD = 30
_PARTICLES = ("up", "out", "off", "down")  # which may end a phrase, as in "top up"
# Of words in a script without spaces:
_SAMPLE_CHARACTERS = 600_000
_MOST_CHARACTERS = 6
_LEAST_USES = 3
_LEAST_COHESION = 25  # how much commoner it is than its two halves would be by chance
_FAR_COMMONER = 8  # a string that holds so much commoner a word is no word itself
_MOST_BOUND = 0.6  # the share of its uses that any one character may stand before, or after


def phrases_in(texts: Sequence[str]) -> Iterator[set[str]]:
    """Each text's, as it spells them. None starts or ends with a stop word."""
    texts = [_ELISION.sub(",", _WRAPPING.sub("", text)) for text in texts]
    words = (
        word for text in texts[:2000] for clause in _CLAUSE.findall(text) for word in clause.split()
    )
    stop_words = stop_words_among(Counter(map(str.lower, words)))
    runs = [_RUN.findall(text) for text in texts]
    unspaced_words = _unspaced_words(runs)
    for text, text_runs in zip(texts, runs):
        clauses = _CLAUSE.findall(" ".join(text.replace("\n\n", ".").split()))
        found = {each for clause in clauses for each in _phrases(clause.split(), stop_words)}
        cut = (word for run in text_runs for word in _longest_matches(run, unspaced_words))
        yield found | {word for word in cut if stop_words.isdisjoint([word, word[0], word[-1]])}


def _phrases(words: list[str], stop_words: set[str]) -> Iterator[str]:
    def may_name(word: str) -> bool:
        is_a_word = 1 < len(word) <= _LONGEST_WORD and any(map(str.isalpha, word))
        return is_a_word and word.lower().replace("’", "'") not in stop_words

    are_names = list(map(may_name, words))
    for start in itertools.compress(range(len(words)), are_names):
        for last in range(start, min(start + _MOST_WORDS, len(words))):
            if are_names[last] or (last == start + 1 and words[last] in _PARTICLES):
                yield " ".join(words[start : last + 1])


def _unspaced_words(runs: list[list[str]]) -> set[str]:
    """With no dictionary: a word's characters stick together, and many others stand round it."""
    step = sum(len(run) for each in runs for run in each) // _SAMPLE_CHARACTERS + 1
    sample = [run for each in runs for run in each][::step]
    counts = Counter(character for run in sample for character in run)
    total = sum(counts.values())
    for length in range(2, _MOST_CHARACTERS + 2):
        strings = (run[at : at + length] for run in sample for at in range(len(run) - length + 1))
        found = Counter(each for each in strings if each[:-1] in counts and each[1:] in counts)
        counts.update({each: count for each, count in found.items() if count >= 2})
    parts = {
        part
        for longer, count in counts.items()
        for part in (longer[:-1], longer[1:])
        if count > _MOST_BOUND * counts[part]
    }

    def cohesion(word: str) -> float:
        by_chance = (counts[word[:at]] * counts[word[at:]] / total for at in range(1, len(word)))
        return counts[word] / max(by_chance)

    least = min(_LEAST_COHESION, total**0.5 / 10)  # a small text has little to tell it by
    common = (word for word, count in counts.items() if count >= _LEAST_USES and word not in parts)
    words = {
        each for each in common if 1 < len(each) <= _MOST_CHARACTERS and cohesion(each) >= least
    }

    def is_a_chance_pair(string: str) -> bool:
        bounds = itertools.combinations(range(len(string) + 1), 2)
        inner = words.intersection(string[start:end] for start, end in bounds)
        return any(counts[word] > _FAR_COMMONER * counts[string] for word in inner)

    return set(itertools.filterfalse(is_a_chance_pair, words))


def _longest_matches(run: str, words: set[str]) -> Iterator[str]:
    start = 0
    while start < len(run):
        strings = (run[start : start + length] for length in range(_MOST_CHARACTERS, 1, -1))
        word = next(filter(words.__contains__, strings), "")
        if word:
            yield word
        start += len(word) or 1
