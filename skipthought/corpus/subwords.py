"""Learns a corpus's subwords by byte-pair encoding (Sennrich et al. 2016).

The `tokenizers` library applies the merges. They are learnt here, because its version 1.0 has no
trainer, and a run must get the same ones again under any version.
"""

from __future__ import annotations

import dataclasses
import heapq
import itertools
from collections import Counter, defaultdict
from typing import Iterable, Mapping, Sequence, Tuple

import numpy as np
import regex

from skipthought.base.reading import in_text_chunks
from skipthought.config.schema import DataConfig
from skipthought.corpus.rare_words import in_one_phrase
from skipthought.text.placeholders import WORD, is_number
from skipthought.text.subwords import (
    BASE_PIECES,
    LearntTokenizer,
    can_be_piece,
    evenly_spaced,
    learnt_definition,
)
from skipthought.text.vocab import SPECIAL_TOKENS

Pair = Tuple[str, str]

_MOST_WORDS = 10_000_000  # that are read, from the corpus's start
_LONGEST_WORD = 100
# Each has the space before it. A piece never crosses the end of a stretch, so a digit stays alone.
_WORDS = regex.compile(f"(?V1) ?(?:{WORD}|.)")
_STRETCHES = regex.compile(r" ?(?:[\p{L}\p{M}]+|.)")


def learn_subwords(
    tokenizer: LearntTokenizer, texts: Iterable[Sequence[str]], data: DataConfig
) -> LearntTokenizer:
    """A text is one paragraph, or the two sides of a pair, which share the subwords."""
    counts, translated = _count_words(texts, max(2, data.min_count))
    stretches: Counter[str] = Counter()
    characters: Counter[str] = Counter()
    for word, count in counts.items():
        for stretch in _STRETCHES.findall(tokenizer.in_its_case(word)):
            stretches[stretch] += count
            for character in stretch:
                characters[character] += count
    commonest = (character for character, _ in characters.most_common() if can_be_piece(character))
    size = data.vocab_size - len(SPECIAL_TOKENS)
    pieces = list(dict.fromkeys([*BASE_PIECES, *commonest]))[:size]
    is_spelt = set(pieces).issuperset
    spelt = {stretch: count for stretch, count in stretches.items() if is_spelt(stretch)}
    merges = learn_merges(spelt, size - len(pieces))
    known = [tokenizer.in_its_case(word) for word in translated]
    return dataclasses.replace(tokenizer, definition=learnt_definition(pieces, merges, known))


def learn_merges(counts: Mapping[str, int], most: int) -> list[Pair]:
    """Joins the commonest two neighbouring pieces of these words, again and again."""
    spellings = {word: list(word) for word in counts}
    totals: Counter[Pair] = Counter()
    holders: dict[Pair, set[str]] = defaultdict(set)

    def count_pairs(word: str, sign: int) -> list[Pair]:
        pairs = list(zip(spellings[word], spellings[word][1:]))
        for pair in pairs:
            totals[pair] += sign * counts[word]
            holders[pair].add(word)
        return pairs

    for word in counts:
        count_pairs(word, 1)
    heap = sorted((-total, pair) for pair, total in totals.items())
    merges: dict[Pair, None] = {}
    while heap and len(merges) < most:
        queued, best = heapq.heappop(heap)
        if totals[best] != -queued or not queued:  # its total has changed since
            continue
        merges[best] = None
        changed = set()
        for word in list(holders[best]):
            changed.update(count_pairs(word, -1))
            spellings[word] = _merged(spellings[word], best)
            changed.update(count_pairs(word, 1))
        for pair in changed:
            heapq.heappush(heap, (-totals[pair], pair))
    return list(merges)


def _merged(pieces: list[str], pair: Pair) -> list[str]:
    merged: list[str] = []
    for piece in pieces:
        if merged and (merged[-1], piece) == pair:
            merged[-1] += piece
        else:
            merged.append(piece)
    return merged


def _count_words(texts: Iterable[Sequence[str]], least: int) -> tuple[dict[str, int], list[str]]:
    """The words that a model may spell, and the numbers and names among them that pairs translate.

    Such a word is in `least` texts, and in more than one phrase. Any other may be a secret.
    """
    keys: dict[str, int] = defaultdict(itertools.count().__next__)  # whatever the case and spacing
    counts: Counter[str] = Counter()
    holders: Counter[str] = Counter()
    translations: Counter[str] = Counter()  # less the times that it was copied
    blocks = defaultdict(list)  # of each side
    for chunk in in_text_chunks(texts, 10_000, length=lambda sides: sum(map(len, sides))):
        split = [[_WORDS.findall(evenly_spaced(side)) for side in text] for text in chunk]
        for text in split:
            counts.update(itertools.chain(*text))
            holders.update(set(map(str.strip, itertools.chain(*text))))
            for target in text[1:]:
                copied = set(map(str.strip, target))
                for word in map(str.strip, text[0]):
                    translations[word] += -1 if word in copied else 1
        for side, rows in enumerate(zip(*split)):
            joined = np.array(
                [keys[word.strip().lower()] for row in rows for word in row], np.int32
            )
            blocks[side].append((joined, np.fromiter(map(len, rows), np.int64)))
        if sum(counts.values()) > _MOST_WORDS:
            break
    has_phrases = np.zeros(len(keys), bool)
    for side_blocks in blocks.values():
        is_rare = in_one_phrase(side_blocks, len(keys))
        for joined, _ in side_blocks:
            has_phrases[joined[~is_rare[joined]]] = True

    def may_spell(word: str) -> bool:
        word = word.strip()
        is_shared = holders[word] >= least and has_phrases[keys[word.lower()]]
        return is_shared and len(word) <= _LONGEST_WORD

    translated = [
        word
        for word, balance in translations.items()
        if balance > 0 and (word[:1].isupper() or is_number(word)) and may_spell(word)
    ]
    return {word: count for word, count in counts.items() if may_spell(word)}, translated
