"""Terms, which the word channel reads: words, the parts of identifiers, and pieces of both.

A text is first cut into forms, which are its words and identifiers as they are written. Each form
then gives several terms. Stored models use these rules: correct one only in a new version.
"""

from __future__ import annotations

import itertools
import re
import unicodedata
from array import array
from typing import Any, Iterator, Sequence

import numpy as np
import regex

from skipthought.base.errors import check_version
from skipthought.text.bags import Bag
from skipthought.text.memo import Memo
from skipthought.text.spelling import (
    GROUPED_NUMBER,
    spelling_rules,
    unaccented,
    ungrouped,
    with_spaced_numbers,
)
from skipthought.text.tokens import UNSPACED_SCRIPTS
from skipthought.text.typography import visible
from skipthought.text.vocab import HASH_MARK, hashed

TERMS_VERSION = 2  # which reads a word without its accents too, and a number without separators
PIECE_MARK = "#"
STEM_MARK = "^"
PIECE_WEIGHT = 0.5  # a word has several pieces, so each counts for less
_PIECE_LENGTH = 4
_STEM_LENGTH = 5
_MAX_FORM_LENGTH = 200

# Korean has spaces, but its particles join the word before them.
UNSPACED = rf"[[{UNSPACED_SCRIPTS}\p{{Hangul}}]--\p{{P}}]"
LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"
_WORD = rf"{LETTER}+(?:[._\-]+{LETTER}+)*(?:\+\+|#(?!{LETTER}))?|\p{{So}}"
_FORMS = {
    version: regex.compile(rf"(?V1)({UNSPACED}+)|({words})")
    for version, words in [(1, _WORD), (2, f"{GROUPED_NUMBER}|{_WORD}")]
}
_ASCII_WORD = r"[A-Za-z0-9]+(?:[._\-]+[A-Za-z0-9]+)*(?:\+\+|#(?![A-Za-z0-9]))?"
_ASCII_FORMS = {1: re.compile(_ASCII_WORD), 2: re.compile(f"{GROUPED_NUMBER}|{_ASCII_WORD}")}
_JOINERS_AS_SPACES = str.maketrans("._-", "   ")
_PLAIN_PUNCTUATION = ",.;:!?()\"'“”‘’"
_CHARACTER = regex.compile(r".\p{M}*")
_IS_UNSPACED = regex.compile(rf"(?V1){UNSPACED}")
# HTTPServer2 has the parts HTTP, Server and 2. The s of URLs stays with its capitals.
_PART = regex.compile(
    r"(?:\p{Lu}\p{M}*){2,}+s(?!\p{Ll})|(?:\p{Lu}\p{M}*)+(?!\p{Ll})"
    r"|[\p{Lu}\p{Lt}]?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|\p{N}+"
)
_ASCII_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
# The dotted and the dotless i of Turkish become one letter, whatever their case.
_FOLDED_I = (("i\u0307", "i"), ("ı", "i"))


def forms_of(text: str, version: int = TERMS_VERSION) -> list[str]:
    return [form for chunk in _chunks(text, version) for form in chunk_forms(chunk, version)]


def terms_of(form: str, version: int = TERMS_VERSION) -> list[str]:
    """An identifier gives itself and its parts. Each part also gives its pieces and its stem."""
    wholes, parts = wholes_and_parts(form, version)
    return wholes + [term for part in parts for term in _part_terms(part)]


def words_of(text: str) -> list[str]:
    """Plain lower-case words, as a search engine reads them. Identifiers part at punctuation."""
    return " ".join(map(_PLAIN_WORDS.__getitem__, text.split())).split()


def _plain_words(chunk: str) -> str:
    return " ".join(chunk_forms(chunk, version=1)).lower().translate(_JOINERS_AS_SPACES)


_PLAIN_WORDS = Memo(_plain_words)


def term_weight(term: str) -> float:
    return PIECE_WEIGHT if term.startswith(PIECE_MARK) else 1.0


def hashed_term(term: str) -> str:
    """A piece keeps its mark, which gives its weight."""
    if HASH_MARK in term:  # no plain term holds it
        return term
    return PIECE_MARK + hashed(term) if term.startswith(PIECE_MARK) else hashed(term)


def spare_row(stored: str, spare_rows: int) -> int:
    """Of a hashed term that has no row of its own."""
    return int(stored[-8:], 16) % spare_rows


def folded(word: str) -> str:
    if word.isascii():  # a short cut, to the same result
        return word.lower()
    word = word.casefold()
    for letter, plain in _FOLDED_I:
        word = word.replace(letter, plain)
    return word


def term_rules(version: int) -> dict[str, Any]:
    """The constants of these rules, for programs that do not have this package."""
    return {
        "version": version,
        "form_pattern": _FORMS[version].pattern,
        "part_pattern": _PART.pattern,
        "max_form_length": _MAX_FORM_LENGTH,
        "piece_length": _PIECE_LENGTH,
        "stem_length": _STEM_LENGTH,
        **(spelling_rules() if version > 1 else {}),
    }


class Terms:
    """Each known term has a row. Any other term takes one of the spare rows, by its hash."""

    def __init__(self, known: Sequence[str], spare_rows: int, version: int = TERMS_VERSION) -> None:
        check_version("This model's rules for terms", version, TERMS_VERSION)
        self.known = known
        self.spare_rows = spare_rows
        self.version = version
        self._rows = dict(zip(known, itertools.count()))
        # Rows are remembered as the bytes of 32-bit numbers, which are quick to join.
        self._of_chunk = Memo(self._chunk_bytes)
        self._of_form = Memo(self._form_bytes)
        self._of_part = Memo(lambda part: self._bytes(_part_terms(part)))
        self._is_known = Memo(self._knows_form)

    def __len__(self) -> int:
        return len(self.known) + self.spare_rows

    def row_of(self, term: str) -> int:
        row = self._rows.get(term)
        if row is None:
            stored = hashed_term(term)
            row = self._rows.get(stored, len(self.known) + spare_row(stored, self.spare_rows))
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
        return b"".join(map(self._of_chunk.__getitem__, _chunks(text, self.version)))

    def _chunk_bytes(self, chunk: str) -> bytes:
        return b"".join(map(self._of_form.__getitem__, chunk_forms(chunk, self.version)))

    def _form_bytes(self, form: str) -> bytes:
        wholes, parts = wholes_and_parts(form, self.version)
        return b"".join([self._bytes(wholes), *map(self._of_part.__getitem__, parts)])

    def _bytes(self, terms: list[str]) -> bytes:
        return array("I", map(self.row_of, terms)).tobytes() if terms else b""


def _chunks(text: str, version: int) -> list[str]:
    return (with_spaced_numbers(text) if version > 1 else text).split()


def chunk_forms(chunk: str, version: int = TERMS_VERSION) -> list[str]:
    """Those of a stretch between spaces. A script without any gives characters and pairs."""
    bare = chunk.strip(_PLAIN_PUNCTUATION)
    if bare.isascii() and bare.isalnum():  # a short cut, to the same result
        return [bare[:_MAX_FORM_LENGTH]]
    if chunk.isascii() and chunk.isprintable():  # another
        return [form[:_MAX_FORM_LENGTH] for form in _ASCII_FORMS[version].findall(chunk)]
    forms = []
    for unspaced, word in _FORMS[version].findall(unicodedata.normalize("NFKC", visible(chunk))):
        if word:
            forms.append(word[:_MAX_FORM_LENGTH])
        else:
            characters = _CHARACTER.findall(unspaced)
            forms += [*characters, *map(str.__add__, characters, characters[1:])]
    return forms


def wholes_and_parts(form: str, version: int = TERMS_VERSION) -> tuple[list[str], list[str]]:
    """The terms that have no pieces, and the parts that do."""
    if _is_one_plain_part(form):  # a short cut, to the same result
        return [], [form.lower()]
    if form.isascii() and not (version > 1 and ungrouped(form)):  # another
        whole = form.lower()
        parts = " ".join(_ASCII_PART.findall(form)).lower().split()
        return [] if parts == [whole] else [whole], parts
    if is_unspaced(form):
        return [form if len(_CHARACTER.findall(form)) > 1 else PIECE_MARK + form], []
    whole = folded(form)
    parts = list(map(folded, _PART.findall(form)))
    if version > 1:  # the exact spelling stays a term, and so ranks first
        digits = ungrouped(form)
        plain = [digits] if digits else list(map(unaccented, parts))
        exact = [] if digits else [part for part, bare in zip(parts, plain) if part != bare]
        return exact if parts == [whole] else [whole, *exact], plain
    return [] if parts == [whole] else [whole], parts


def parts_of(form: str) -> list[str]:
    """Those of an identifier, as they are written."""
    return [] if _is_one_plain_part(form) or is_unspaced(form) else _PART.findall(form)


def is_unspaced(form: str) -> bool:
    return not form.isascii() and bool(_IS_UNSPACED.match(form))


def _is_one_plain_part(form: str) -> bool:
    is_a_word = form.isalpha() and (form[1:].islower() or form.isupper())
    return form.isascii() and (is_a_word or form.isdigit())


def _is_long_piece(term: str) -> bool:
    """A short piece is a character of a script without spaces."""
    return term.startswith(PIECE_MARK) and len(term) > _PIECE_LENGTH


def _part_terms(part: str) -> list[str]:
    marked = f"<{part}>"
    starts = range(len(marked) - _PIECE_LENGTH + 1) if len(marked) > _PIECE_LENGTH else ()
    stems = [STEM_MARK + part[:_STEM_LENGTH]] if len(part) >= _STEM_LENGTH - 1 else []
    return [part, *[PIECE_MARK + marked[at : at + _PIECE_LENGTH] for at in starts], *stems]
