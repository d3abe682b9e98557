"""The terms that BM25 counts, as 32-bit keys."""

from __future__ import annotations

import zlib

from skipthought.text.terms import PIECE_MARK, PIECE_WEIGHT, Terms


class TermKeys(Terms):
    """The word channel's terms, each under its own hash, so that unseen ones stay distinct.

    The lowest bit says whether the term is a piece. Stored indexes hold these keys.
    """

    def __init__(self) -> None:
        super().__init__([], spare_rows=2**32)

    def row_of(self, term: str) -> int:
        even = zlib.crc32(term.encode()) & ~1
        return even + 1 if term.startswith(PIECE_MARK) else even


def key_weight(key: int) -> float:
    return PIECE_WEIGHT if key & 1 else 1.0
