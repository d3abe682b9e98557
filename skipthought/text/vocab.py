"""Tokens to ids."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Iterable, Sequence

import numpy as np

MAX_TOKENS = 1000  # of one sentence, in training and in use

SPECIAL_TOKENS = ("<pad>", "<s>", "</s>", "<unk>")
PAD, START, END, UNKNOWN = range(len(SPECIAL_TOKENS))
# Stands for the unknown word in generated text. No vocabulary holds it, so it reads back as one.
UNKNOWN_MARK = "⁇"
SENTENCE_MARK, TERM_MARK = "␞", "␟"  # in the input of an export


class Vocabulary:
    """The special tokens, then `words`. A word spelt like a special token is just a word."""

    def __init__(self, words: Sequence[str]) -> None:
        self.tokens = [*SPECIAL_TOKENS, *words]
        self._ids = dict(zip(words, range(len(SPECIAL_TOKENS), len(self.tokens))))

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def words(self) -> list[str]:
        return self.tokens[len(SPECIAL_TOKENS) :]

    def ids(self, tokens: Iterable[str]) -> list[int]:
        return list(map(self._ids.get, tokens, itertools.repeat(UNKNOWN)))

    def spell(self, ids: Iterable[int]) -> list[str]:
        return [UNKNOWN_MARK if index == UNKNOWN else self.tokens[index] for index in ids]

    @classmethod
    def listed(cls, tokens: Sequence[str]) -> Vocabulary:
        """From all its tokens, the special ones included."""
        return cls(tokens[len(SPECIAL_TOKENS) :])


def read_tokens(path: Path) -> list[str]:
    # No token holds white space, so this also reads a copy whose line endings were changed.
    return path.read_text("utf-8-sig").split()


def word_shares(counts: np.ndarray) -> np.ndarray:
    """Each word's share of the text. A word that never occurs counts once."""
    smoothed = np.maximum(counts, 1)
    return smoothed / smoothed.sum()
