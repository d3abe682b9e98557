"""Keeps a spreadsheet from running a text as a formula, by an apostrophe before it."""

from __future__ import annotations

import re

import regex

# What a spreadsheet shows for a formula that fails.
ERRORS = frozenset(
    "#N/A #REF! #VALUE! #NAME? #DIV/0! #NUM! #NULL! #SPILL! #CALC!".split()  # noqa: SIM905
)
_START = re.compile(r"'*\s*[=+\-@＝＋－＠]")
# Bare marks; an amount; or a number that more follows with no operator, as in a phone number.
_HARMLESS = regex.compile(
    r"'*+\s*+(?:[=+\-@＝＋－＠\s]++|[+\-＋－] ?\p{Sc}?[.,]?\d[\d.,'’]*+(?:[eE][+-]?\d+)?"
    r"(?:\s?[%\p{Sc}]|(?:\s++[\w°(]|\(\d)[\w\s().,\p{Sc}-]*+)?\s*+)"
)


def guarded(text: str) -> str:
    """A text that looks guarded already gets another apostrophe, so `unguarded` gives it back."""
    return f"'{text}" if _START.match(text) and not _HARMLESS.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text


def without_guards(text: str) -> str:
    """A text to compare with others. Other programs guard more texts, and some more than once."""
    return text.lstrip("'") if text.startswith("'") and _START.match(text) else text
