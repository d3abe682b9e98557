"""What an index counts in a text, as 32-bit keys. Stored indexes hold them."""

from __future__ import annotations

import zlib
from array import array
from functools import lru_cache

from skipthought.text.memo import Memo
from skipthought.text.stems import stems_of
from skipthought.text.terms import PIECE_MARK, Terms

# A key is a hash, with its kind in the two lowest bits.
WORD, PIECE, STEM = range(3)
KIND_MASK = 3


class TermKeys(Terms):
    """The word channel's terms and the words' stems. Unseen ones stay distinct by their hashes."""

    def __init__(self, language: str) -> None:
        super().__init__([], spare_rows=2**32, version=2)
        self.language = language  # of the words in Latin letters
        self._stem_keys = Memo(lambda form: [_key(each, STEM) for each in stems_of(form, language)])

    def row_of(self, term: str) -> int:
        return _key(term, PIECE if term.startswith(PIECE_MARK) else WORD)

    def stem_keys(self, form: str) -> list[int]:
        return self._stem_keys[form]

    def _form_bytes(self, form: str) -> bytes:
        return super()._form_bytes(form) + array("I", self.stem_keys(form)).tobytes()


@lru_cache(maxsize=1)
def keys_of(language: str) -> TermKeys:
    """An index's searches and changes share one, with all the words that it remembers."""
    return TermKeys(language)


def _key(term: str, kind: int) -> int:
    return (zlib.crc32(term.encode()) & ~KIND_MASK) + kind
