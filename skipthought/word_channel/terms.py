"""Terms, which the word channel reads: words, the parts of identifiers, and pieces of both.

Each of a text's forms gives several terms. Stored models use these rules: correct one only in a new
version.
"""

from __future__ import annotations

import itertools
from array import array
from typing import Any, Iterator, Sequence

import numpy as np

from skipthought.base.errors import check_version
from skipthought.text.bags import Bag
from skipthought.text.forms import (
    ASCII_PART,
    CHARACTER,
    PART,
    TERMS_VERSION,
    chunk_forms,
    chunks_of,
    folded,
    form_rules,
    forms_of,
    is_one_plain_part,
    is_unspaced,
    unaccented,
    ungrouped,
)
from skipthought.text.tokens import Memo
from skipthought.text.vocab import HASH_MARK, hashed

PIECE_MARK = "#"
STEM_MARK = "^"
PIECE_WEIGHT = 0.5  # a word has several pieces, so each counts for less
_PIECE_LENGTH = 4
_STEM_LENGTH = 5


def terms_of(form: str, version: int = TERMS_VERSION) -> list[str]:
    """An identifier gives itself and its parts. Each part also gives its pieces and its stem."""
    wholes, parts = wholes_and_parts(form, version)
    return wholes + [term for part in parts for term in _part_terms(part)]


def term_weight(term: str) -> float:
    return PIECE_WEIGHT if term.startswith(PIECE_MARK) else 1.0


def hashed_term(term: str) -> str:
    """A piece keeps its mark, which gives its weight."""
    if HASH_MARK in term:  # no plain term holds it
        return term
    return PIECE_MARK + hashed(term) if term.startswith(PIECE_MARK) else hashed(term)


def bucket_of(stored: str, buckets: int) -> int:
    """The hash bucket of a hashed term that has no row of its own."""
    return int(stored[-8:], 16) % buckets


def term_rules(version: int) -> dict[str, Any]:
    """The constants of these rules, for programs that do not have this package."""
    return {**form_rules(version), "piece_length": _PIECE_LENGTH, "stem_length": _STEM_LENGTH}


class Terms:
    """Each known term has a row. Any other takes the row of its hash bucket, as in fastText."""

    def __init__(self, known: Sequence[str], buckets: int, version: int = TERMS_VERSION) -> None:
        check_version("This model's rules for terms", version, TERMS_VERSION)
        self.known = known
        self.buckets = buckets
        self.version = version
        self._rows = dict(zip(known, itertools.count()))
        # Rows are remembered as the bytes of 32-bit numbers, which are quick to join.
        self._of_chunk = Memo(self._chunk_bytes)
        self._of_form = Memo(self._form_bytes)
        self._of_part = Memo(lambda part: self._bytes(_part_terms(part)))
        self._is_known = Memo(self._knows_form)

    def __len__(self) -> int:
        return len(self.known) + self.buckets

    def row_of(self, term: str) -> int:
        row = self._rows.get(term)
        if row is None:
            stored = hashed_term(term)
            row = self._rows.get(stored, len(self.known) + bucket_of(stored, self.buckets))
        return row

    def knows(self, text: str) -> bool:
        """Whether any term is known, other than the pieces of a word."""
        return any(map(self._is_known.__getitem__, forms_of(text, self.version)))

    def terms_in(self, text: str) -> Iterator[str]:
        for form in forms_of(text, self.version):
            yield from terms_of(form, self.version)

    def rows_in(self, text: str) -> list[int]:
        return np.frombuffer(self._text_bytes(text), np.uint32).tolist()

    def form_rows(self, form: str) -> list[int]:
        return np.frombuffer(self._of_form[form], np.uint32).tolist()

    def bag(self, texts: Sequence[str]) -> Bag:
        rows = list(map(self._text_bytes, texts))
        lengths = np.fromiter(map(len, rows), np.int64) // 4
        return Bag.counted(np.frombuffer(b"".join(rows), np.uint32), lengths)

    def _knows_form(self, form: str) -> bool:
        terms = itertools.filterfalse(_is_long_piece, terms_of(form, self.version))
        return any(self.row_of(term) < len(self.known) for term in terms)

    def _text_bytes(self, text: str) -> bytes:
        return b"".join(map(self._of_chunk.__getitem__, chunks_of(text, self.version)))

    def _chunk_bytes(self, chunk: str) -> bytes:
        return b"".join(map(self._of_form.__getitem__, chunk_forms(chunk, self.version)))

    def _form_bytes(self, form: str) -> bytes:
        wholes, parts = wholes_and_parts(form, self.version)
        return b"".join([self._bytes(wholes), *map(self._of_part.__getitem__, parts)])

    def _bytes(self, terms: list[str]) -> bytes:
        return array("I", map(self.row_of, terms)).tobytes() if terms else b""


def wholes_and_parts(form: str, version: int = TERMS_VERSION) -> tuple[list[str], list[str]]:
    """The terms that have no pieces, and the parts that do."""
    if is_one_plain_part(form):  # a short cut, to the same result
        return [], [form.lower()]
    if form.isascii() and not (version > 1 and ungrouped(form)):  # another
        whole = form.lower()
        parts = " ".join(ASCII_PART.findall(form)).lower().split()
        return [] if parts == [whole] else [whole], parts
    if is_unspaced(form):
        return [form if len(CHARACTER.findall(form)) > 1 else PIECE_MARK + form], []
    whole = folded(form)
    parts = list(map(folded, PART.findall(form)))
    if version > 1:  # the exact spelling stays a term, and so ranks first
        digits = ungrouped(form)
        plain = [digits] if digits else list(map(unaccented, parts))
        exact = [] if digits else [part for part, bare in zip(parts, plain) if part != bare]
        return exact if parts == [whole] else [whole, *exact], plain
    return [] if parts == [whole] else [whole], parts


def _is_long_piece(term: str) -> bool:
    """A short piece is a character of a script without spaces."""
    return term.startswith(PIECE_MARK) and len(term) > _PIECE_LENGTH


def _part_terms(part: str) -> list[str]:
    marked = f"<{part}>"
    starts = range(len(marked) - _PIECE_LENGTH + 1) if len(marked) > _PIECE_LENGTH else ()
    stems = [STEM_MARK + part[:_STEM_LENGTH]] if len(part) >= _STEM_LENGTH - 1 else []
    return [part, *[PIECE_MARK + marked[at : at + _PIECE_LENGTH] for at in starts], *stems]
