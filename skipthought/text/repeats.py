"""When two texts are the same, and when one is a part of another."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from typing import Sequence

import numpy as np
import regex

from skipthought.text.formulas import without_guards
from skipthought.text.paragraphs import unbroken
from skipthought.text.tokens import Tokenizer

_CANDIDATES = 50  # of the texts that share a text's rarest word, the longest are tried
_TOKENIZER = Tokenizer()
_MEANINGFUL = regex.compile(r"[\pL\pN\pS#]")  # with symbols, as in C++, C# and an emoji


def text_key(text: str) -> bytes:
    """A row's identity, which survives a trip through a table. Runs store it, so it cannot change.

    Rows that differ by a mark may have different labels. To compare texts, use `wording`.
    """
    plain = " ".join(without_guards(text).split())
    return hashlib.blake2b(plain.encode("utf-8", "replace"), digest_size=8).digest()


def wording(text: str) -> tuple[str, ...]:
    """Equal for two texts that differ only in case, punctuation, white space or wrapping."""
    tokens = _TOKENIZER.tokenize(unbroken("\n".join(text.splitlines())))
    words = tuple(token for token in tokens if token.isalnum() or _MEANINGFUL.search(token))
    return words or ("".join(tokens),)


def find_originals(texts: Sequence[str]) -> np.ndarray:
    """For each text, the number of the longest that holds all its words in their order.

    That is the text itself, unless it repeats an earlier one or is a part of a longer one.
    """
    words = [[word for word in wording(text) if word[:1].isalnum()] or [text] for text in texts]
    keys = [f" {' '.join(text_words)} " for text_words in words]
    uses = Counter(word for text_words in words for word in set(text_words))
    holders: dict[str, list[int]] = defaultdict(list)
    found: dict[str, int] = {}
    for number in sorted(range(len(texts)), key=lambda number: -len(keys[number])):
        key = keys[number]
        if key in found:
            continue
        candidates = holders[min(words[number], key=uses.__getitem__)][:_CANDIDATES]
        found[key] = next((other for other in candidates if key in keys[other]), number)
        if found[key] == number:
            for word in set(words[number]):
                holders[word].append(number)
    return np.array([found[key] for key in keys], np.int64)
