"""What people leave out when they type: accents, vowel marks and thousands separators."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

import regex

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


def with_spaced_numbers(text: str) -> str:
    """12 500 may be one number or two, so the text gets 12500 as well."""
    return " ".join([text, *("".join(number.split()) for number in _SPACED.findall(text))])


def spelling_rules() -> dict[str, Any]:
    """The constants of these rules, for programs that do not have this package."""
    return {
        "marks_pattern": _MARKS.pattern,
        "plain_letters": {chr(code): plain for code, plain in _PLAIN_LETTERS.items()},
        "dropped_letter": _STRETCH,
        "grouped_number_pattern": GROUPED_NUMBER,
        "spaced_number_pattern": _SPACED.pattern,
    }
