"""What an index counts in a text, as 32-bit keys. Stored indexes hold them."""

from __future__ import annotations

import re
import zlib
from array import array
from functools import lru_cache

from skipthought.text.stems import stem_of, stems_of
from skipthought.text.tokens import Memo
from skipthought.word_channel.terms import PIECE_MARK, Terms

# A key is a hash, with its kind in the two lowest bits.
WORD, PIECE, STEM = range(3)
KIND_MASK = 3
_DIGIT = re.compile(r"\d")
_JOINER = re.compile(r"([._\-]+)")
_LETTER_BY_DIGIT = re.compile(r"(?<=[^\W\d_])[._\-]?(?=\d)|(?<=\d)[._\-]?(?=[^\W\d_])")
_LONGEST_RUN = 4  # words, as in an IP address


class TermKeys(Terms):
    """The word channel's terms and the words' stems. Unseen ones stay distinct by their hashes."""

    def __init__(self, language: str) -> None:
        super().__init__([], spare_rows=2**32, version=2)
        self.language = language  # of the words in Latin letters
        self._stem_keys = Memo(lambda form: [_key(each, STEM) for each in stems_of(form, language)])
        self._run_key = Memo(lambda run: _key(stem_of(run, language), STEM))

    def row_of(self, term: str) -> int:
        return _key(term, PIECE if term.startswith(PIECE_MARK) else WORD)

    def stem_keys(self, form: str) -> list[int]:
        return self._stem_keys[form]

    def whole_keys(self, form: str) -> list[int]:
        """A passage that holds the form has all of these, even if more is joined to it."""
        runs = [] if form.isalnum() else self._run_keys(_JOINER.split(form), _LONGEST_RUN)
        return runs or self.stem_keys(form)[:1]

    def _run_keys(self, words: list[str], length: int) -> list[int]:
        """Of each run of that many words. Every second item of `words` is a joiner."""
        size = 2 * length - 1
        starts = range(0, len(words) - size + 1, 2)
        return [self._run_key["".join(words[at : at + size])] for at in starts]

    def _form_bytes(self, form: str) -> bytes:
        return super()._form_bytes(form) + array("I", self.stem_keys(form)).tobytes()


class PassageKeys(TermKeys):
    """A passage also holds the runs of its joined words: hadoop-3.3.1-aarch64 holds 3.3.1."""

    def _form_bytes(self, form: str) -> bytes:
        if form.isalnum():  # a short cut, to the same result
            return super()._form_bytes(form)
        words = _JOINER.split(form)
        lengths = range(1, min(_LONGEST_RUN, len(words) // 2) + 1)
        runs = {key for length in lengths for key in self._run_keys(words, length)}
        inner = sorted(runs.difference(self.stem_keys(form)))
        return super()._form_bytes(form) + array("I", inner).tobytes()


@lru_cache(maxsize=1)
def keys_of(language: str) -> TermKeys:
    """An index's searches share one, with all the words that it remembers."""
    return TermKeys(language)


@lru_cache(maxsize=1)
def passage_keys_of(language: str) -> PassageKeys:
    return PassageKeys(language)


def is_a_code(form: str) -> bool:
    """A word with a digit has no near spellings: md5sum is not md5, and 1341 is not 1340."""
    return bool(_DIGIT.search(form))


def respellings(form: str) -> list[str]:
    """With its letters and digits joined in each way: utf8, utf-8, utf_8 and utf.8."""
    return [_LETTER_BY_DIGIT.sub(joiner, form) for joiner in ("", "-", "_", ".")]


def _key(term: str, kind: int) -> int:
    return (zlib.crc32(term.encode()) & ~KIND_MASK) + kind
