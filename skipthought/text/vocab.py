"""Tokens to ids."""

from __future__ import annotations

import re
import zlib
from array import array
from pathlib import Path
from typing import Dict, Iterable, Sequence

import numpy as np

MAX_TOKENS = 1000  # of one sentence, in training and in use

SPECIAL_TOKENS = ("<pad>", "<s>", "</s>", "<unk>")
PAD, START, END, UNKNOWN = range(len(SPECIAL_TOKENS))
UNKNOWN_TOKEN = SPECIAL_TOKENS[UNKNOWN]
# Stands for the unknown word in generated text. No vocabulary holds it, so it reads back as one.
UNKNOWN_MARK = "⁇"
# These two stand in the input of an export.
SENTENCE_MARK = "␞"
TERM_MARK = "␟"

HASH_MARK = "%"
_HASHED = re.compile(f"{HASH_MARK}[0-9a-f]{{8}}")


def hashed(word: str) -> str:
    """How a model stores a rare word. It still knows the word, but nobody can read it there."""
    return f"{HASH_MARK}{zlib.crc32(word.encode('utf-8', 'replace')):08x}"


def is_hashed(token: str) -> bool:
    return bool(_HASHED.fullmatch(token))


class _Ids(Dict[str, int]):
    def __missing__(self, word: str) -> int:
        return self.get(hashed(word), UNKNOWN)


class Vocabulary:
    """The special tokens, then `words`. A word spelt like a special token is just a word."""

    def __init__(self, words: Sequence[str]) -> None:
        self.tokens = [*SPECIAL_TOKENS, *words]
        self._ids = _Ids(zip(words, range(len(SPECIAL_TOKENS), len(self.tokens))))

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def words(self) -> list[str]:
        return self.tokens[len(SPECIAL_TOKENS) :]

    def ids(self, tokens: Iterable[str]) -> list[int]:
        return list(map(self._ids.__getitem__, tokens))

    def id_bytes(self, tokens: Iterable[str]) -> bytes:
        """The tokens' ids as 32-bit numbers, which are quick to join."""
        return array("i", self.ids(tokens)).tobytes()

    def spell(self, ids: Iterable[int], unknown: str = UNKNOWN_MARK) -> list[str]:
        return [self.tokens[index] if self.can_spell(index) else unknown for index in ids]

    def can_spell(self, index: int) -> bool:
        return index != UNKNOWN and not is_hashed(self.tokens[index])

    def stored_tokens(self, is_hidden: np.ndarray) -> list[str]:
        """The tokens, with hashes for the words that `is_hidden` marks, by their ids."""
        is_rare = is_hidden[len(SPECIAL_TOKENS) :]
        words = (hashed(word) if rare else word for word, rare in zip(self.words, is_rare))
        return [*SPECIAL_TOKENS, *words]

    @classmethod
    def listed(cls, tokens: Sequence[str]) -> Vocabulary:
        """A vocabulary from a list that begins with the special tokens."""
        return cls(tokens[len(SPECIAL_TOKENS) :])


def read_tokens(path: Path) -> list[str]:
    # No token holds white space, so this also reads a copy whose line endings were changed.
    return path.read_text("utf-8-sig").split()


def word_shares(counts: np.ndarray) -> np.ndarray:
    """Each word's share of the text. A word that never occurs counts once."""
    smoothed = np.maximum(counts, 1)
    return smoothed / smoothed.sum()
