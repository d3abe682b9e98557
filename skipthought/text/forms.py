"""Forms, which are a text's words and identifiers as they are written, and their plain spellings.

People leave out accents, vowel marks and thousands separators when they type. Stored models use
these rules: correct one only in a new version.
"""

from __future__ import annotations

import re
import unicodedata
from typing import Any

import regex

from skipthought.text.tokens import UNSPACED_SCRIPTS, Memo
from skipthought.text.typography import visible

# In Indic scripts and Thai a mark is a letter, and so stays.
_MARKS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Script=Arabic}\p{Hebrew}\p{Syriac}])\p{Mn}+"
)
# Letters that Unicode does not take apart, and the Arabic ones that are typed for each other.
_PLAIN_LETTERS = str.maketrans(
    {
        **{"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe"},
        **{"\u0671": "\u0627", "\u0629": "\u0647", "\u06a9": "\u0643"},
        **{"\u0649": "\u064a", "\u06cc": "\u064a"},
    }
)
_STRETCH = "\u0640"
# 12,500 and 12.500 and 12'500, and India's 1,25,000. With three stops it may be an address.
GROUPED_NUMBER = (
    r"(?<![\d.,])[1-9]\d{0,2}"
    r"(?:(?:,\d\d)*(?:,\d{3})+|(?:\.\d{3}){1,2}(?!\.\d)|(?:['’]\d{3})+)(?!\d)"
)
_GROUPED = re.compile(GROUPED_NUMBER)
_SPACED = re.compile(r"[1-9](?<![\w.,].)\d{0,2}(?:[ \u00a0\u2009\u202f]\d{3})+\b")
TERMS_VERSION = 2  # which reads a word without its accents too, and a number without separators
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
CHARACTER = regex.compile(r".\p{M}*")
_IS_UNSPACED = regex.compile(rf"(?V1){UNSPACED}")
# HTTPServer2 has the parts HTTP, Server and 2. The s of URLs stays with its capitals.
PART = regex.compile(
    r"(?:\p{Lu}\p{M}*){2,}+s(?!\p{Ll})|(?:\p{Lu}\p{M}*)+(?!\p{Ll})"
    r"|[\p{Lu}\p{Lt}]?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|\p{N}+"
)
ASCII_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
# The dotted and the dotless i of Turkish become one letter, whatever their case.
_FOLDED_I = (("i\u0307", "i"), ("ı", "i"))


def forms_of(text: str, version: int = TERMS_VERSION) -> list[str]:
    return [form for chunk in chunks_of(text, version) for form in chunk_forms(chunk, version)]


def words_of(text: str) -> list[str]:
    """Plain lower-case words, as a search engine reads them. Identifiers part at punctuation."""
    return " ".join(map(_PLAIN_WORDS.__getitem__, text.split())).split()


def _plain_words(chunk: str) -> str:
    return " ".join(chunk_forms(chunk, version=1)).lower().translate(_JOINERS_AS_SPACES)


_PLAIN_WORDS = Memo(_plain_words)


def folded(word: str) -> str:
    if word.isascii():  # a short cut, to the same result
        return word.lower()
    word = word.casefold()
    for letter, plain in _FOLDED_I:
        word = word.replace(letter, plain)
    return word


def chunks_of(text: str, version: int) -> list[str]:
    """The stretches between spaces. 12 500 may be one number or two, so 12500 is added."""
    numbers = _SPACED.findall(text) if version > 1 else []
    return text.split() + ["".join(number.split()) for number in numbers]


def chunk_forms(chunk: str, version: int = TERMS_VERSION) -> list[str]:
    """The forms of a stretch between spaces. A script without any gives characters and pairs."""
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
            characters = CHARACTER.findall(unspaced)
            forms += [*characters, *map(str.__add__, characters, characters[1:])]
    return forms


def parts_of(form: str) -> list[str]:
    """The parts of an identifier, as they are written."""
    return [] if is_one_plain_part(form) or is_unspaced(form) else PART.findall(form)


def is_unspaced(form: str) -> bool:
    return not form.isascii() and bool(_IS_UNSPACED.match(form))


def is_one_plain_part(form: str) -> bool:
    is_a_word = form.isalpha() and (form[1:].islower() or form.isupper())
    return form.isascii() and (is_a_word or form.isdigit())


def unaccented(word: str) -> str:
    """`word` is in lower case."""
    if word.isascii():
        return word
    bare = _MARKS.sub("", unicodedata.normalize("NFD", word.replace(_STRETCH, "")))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS) or word


def ungrouped(form: str) -> str | None:
    """The digits of a number that has thousands separators."""
    if form[-1:].isdigit() and _GROUPED.fullmatch(form):
        return "".join(filter(str.isdigit, form))
    return None


def form_rules(version: int) -> dict[str, Any]:
    """The constants of these rules, for programs that do not have this package."""
    spelling = {
        "marks_pattern": _MARKS.pattern,
        "plain_letters": {chr(code): plain for code, plain in _PLAIN_LETTERS.items()},
        "dropped_letter": _STRETCH,
        "grouped_number_pattern": GROUPED_NUMBER,
        "spaced_number_pattern": _SPACED.pattern,
    }
    return {
        "version": version,
        "form_pattern": _FORMS[version].pattern,
        "part_pattern": PART.pattern,
        "max_form_length": _MAX_FORM_LENGTH,
        **(spelling if version > 1 else {}),
    }
