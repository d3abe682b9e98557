"""The built-in tokenisers. Stored models use these rules: correct one only in a new version."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, Callable, Dict, Sequence, TypeVar

import regex

from skipthought.text.sentences import LATEST_VERSION, sentences_of
from skipthought.text.typography import (
    cleaning_steps,
    lowercased,
    lowercasing_steps,
    plain_typography,
    visible,
)

Result = TypeVar("Result")

_COMMON_LENGTH = 40  # only shorter stretches of text are worth remembering
_MOST_WORDS = 1 << 17
MAX_CHARACTERS = 100_000  # of one sentence: the rest is not tokenised

UNSPACED_SCRIPTS = (
    r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Script=Thai}\p{Script=Lao}\p{Script=Khmer}"
    r"\p{Script=Myanmar}"
)
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}\u200c\u200d]--[{UNSPACED_SCRIPTS}]]"
_CLITIC = rf"(?:n't|'(?:s|re|ve|ll|d|m))(?:(?!{_LETTER})|(?=n't))"
_TOKEN = rf"""
      {_CLITIC}
    | (?:[a-z]\.){{2,20}}(?!{_LETTER}|\.)                      # u.s.  e.g.
    | (?:[cdjlmnst]|qu)(?!{_CLITIC})'(?=[aeiouyhàâéèêîôœ]|$)   # l'homme
    | {_LETTER}                                                # o'clock  3.5  1,000
      (?:(?!'?{_CLITIC})(?:'?{_LETTER}|(?<=[0-9])[.,:][0-9]))*
    | \.\.\. | -- | """
# Anything else is a token by itself. Version 1 cut an emoji of several characters apart.
_TOKENS = {
    version: regex.compile(f"(?ixV1){_TOKEN}{character}")
    for version, character in [(1, r".\p{M}*"), (2, r"\X")]
}

_PLAIN_WORD = re.compile(r'("?)([A-Za-z]+)([,.;:!?]?)("?)')

_UNSPACED = regex.compile(rf"[{UNSPACED_SCRIPTS}\u3000-\u303f\uff00-\uffef]")
_JOINS_LEFT = regex.compile(rf"(?iV1){_CLITIC}|[.,;:!?%)\]}}/-]|\.\.\.")
_JOINS_RIGHT = regex.compile(r"[(\[{$£¿¡/-]|\w+'")


class Memo(Dict[str, Result]):
    """What a function gives for each word. Looking one up is much quicker than in an lru_cache."""

    def __init__(self, function: Callable[[str], Result]) -> None:
        self._function = function

    def __missing__(self, word: str) -> Result:
        result = self._function(word)
        if len(self) >= _MOST_WORDS:
            self.clear()
        if len(word) < _COMMON_LENGTH:
            self[word] = result
        return result


@dataclass(frozen=True)
class Tokenizer:
    name: str = "words"  # or "whitespace"
    lowercase: bool = True
    version: int = LATEST_VERSION
    turkic: bool = False  # whether I is the capital of ı

    def split(self, text: str) -> list[str]:
        return sentences_of(text, self.version)

    def tokenize(self, text: str) -> list[str]:
        known = _known_chunks((self.name, self.lowercase, self.version, self.turkic))
        return list(chain.from_iterable(map(known.__getitem__, text[:MAX_CHARACTERS].split())))

    def chunk_tokens(self, chunk: str) -> Sequence[str]:
        """The tokens of a stretch of text between two spaces."""
        return _known_chunks((self.name, self.lowercase, self.version, self.turkic))[chunk]

    def detokenize(self, tokens: Sequence[str]) -> str:
        """Readable text that tokenises back to the same tokens."""
        chunks: list[list[str]] = []
        quoting = joins_next = False
        for token in tokens:
            closes_quote = token == '"' and quoting
            if token == '"':
                quoting = not quoting
            unspaced = _UNSPACED.match(token)
            joins = joins_next or closes_quote or unspaced or _JOINS_LEFT.fullmatch(token)
            if chunks and joins and self._survives_joining([*chunks[-1][-8:], token]):
                chunks[-1].append(token)
            else:
                chunks.append([token])
            opens_quote = token == '"' and quoting
            joins_next = bool(opens_quote or unspaced or _JOINS_RIGHT.fullmatch(token))
        return " ".join(map("".join, chunks))

    def rules(self) -> dict[str, Any]:
        """What `tokenize` does, as data, for programs that do not have this package."""
        steps = [{"step": "split_at_white_space"}, *cleaning_steps(self.name == "words")]
        if self.lowercase:
            steps += lowercasing_steps(self.version, self.turkic)
        steps.append({"step": "split_at_white_space"})
        if self.name == "words":
            steps.append({"step": "find_all", "pattern": _TOKENS[self.version].pattern})
        syntax = "Python's `regex` package"
        return {"max_characters": MAX_CHARACTERS, "pattern_syntax": syntax, "steps": steps}

    def _survives_joining(self, tokens: list[str]) -> bool:
        return self.tokenize("".join(tokens)) == tokens


def _split(chunk: str, rules: tuple[str, bool, int, bool]) -> list[str]:
    """The tokens of a stretch of text between two spaces."""
    name, lowercase, version, turkic = rules
    plain = _PLAIN_WORD.fullmatch(chunk.lower() if lowercase else chunk)
    if plain and name == "words" and not turkic:  # a short cut, to the same result
        return list(filter(None, plain.groups()))
    chunk = plain_typography(chunk) if name == "words" else visible(chunk)
    if lowercase:
        chunk = lowercased(chunk, version, turkic)
    if name == "whitespace":
        return chunk.split()
    return [token for part in chunk.split() for token in _TOKENS[version].findall(part)]


@lru_cache(maxsize=None)
def _known_chunks(rules: tuple[str, bool, int, bool]) -> Memo[tuple[str, ...]]:
    return Memo(lambda chunk: tuple(_split(chunk, rules)))
