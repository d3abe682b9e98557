"""Lower-casing, which depends on the language for the letter I."""

from __future__ import annotations

import unicodedata
from typing import Any

import regex

from skipthought.text.typography import COMPOSING_STEP

_DOTTED_CAPITAL = regex.compile("İ")
# In Turkish, I is the capital of ı. A word in plain ASCII is taken for a foreign one if it is very
# short, or has a letter that does not go with ı, as "It" and "Internet" do.
_DOTLESS_CAPITAL = regex.compile(
    r"(?<![\pL']\pL?)(?:[A-Za-z]{1,2}|[A-Za-z]*[EeiQqWwXx][A-Za-z]*)(?!\pL)(*SKIP)(*FAIL)|I"
)
_LEAST_DOTLESS_SHARE = 0.005  # about a tenth of what Turkish has


def is_turkic(sample: str) -> bool:
    return sample.count("ı") + sample.count("İ") > _LEAST_DOTLESS_SHARE * len(sample)


def lowercased(text: str, version: int, turkic: bool) -> str:
    for pattern, letter in _replacements(version, turkic):
        text = pattern.sub(letter, text)
    return unicodedata.normalize("NFC", text.lower())


def lowercasing_steps(version: int, turkic: bool) -> list[dict[str, Any]]:
    """What `lowercased` does, as data for other programs."""
    replacing = [
        {"step": "replace_pattern", "pattern": pattern.pattern, "with": letter}
        for pattern, letter in _replacements(version, turkic)
    ]
    return [*replacing, {"step": "lowercase"}, COMPOSING_STEP]


def _replacements(version: int, turkic: bool) -> list[tuple[Any, str]]:
    replacements = [(_DOTLESS_CAPITAL, "ı")] if turkic else []
    if version > 1:
        replacements.append((_DOTTED_CAPITAL, "i"))
    return replacements
