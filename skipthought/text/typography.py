"""One spelling for the characters that people and programs write in many ways, and lower case."""

from __future__ import annotations

import re
import unicodedata
from typing import Any, Mapping

import regex

_INVISIBLE = {
    **dict.fromkeys(map(ord, "\ufeff\u00ad\u2060\u200e\u200f\ufe0f")),
    **dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0x200B], " "),
    **dict.fromkeys(range(0xD800, 0xE000), "\ufffd"),
}
_TYPOGRAPHY = {
    **dict.fromkeys(map(ord, "‘’‚‛ʼ´`′"), "'"),
    **dict.fromkeys(map(ord, "“”„‟«»"), '"'),
    **dict.fromkeys(map(ord, "‐‑‒–−"), "-"),
    **dict.fromkeys(map(ord, "—―"), "--"),
    # The ellipsis, Latin ligatures, and full-width digits and letters.
    **{
        code: unicodedata.normalize("NFKC", chr(code))
        for first, last in ("……", "ﬀﬆ", "０９", "ＡＺ", "ａｚ")
        for code in range(ord(first), ord(last) + 1)
    },
}
_SPELLINGS = [
    (regex.compile(pattern, regex.IGNORECASE), plain)
    for pattern, plain in [
        ("''", '"'),
        (r"\.{4,}", "..."),
        ("-lrb-", "("),  # the Penn Treebank's brackets
        ("-rrb-", ")"),
        ("-{3,}", "--"),
    ]
]

# Printable ASCII, without anything that the tables above would change.
_PLAIN = re.compile(r"(?:(?!''|\.{4}|-{3}|-[lrLR][rR][bB]-)[ -_a-~])*")

COMPOSING_STEP = {"step": "normalize", "form": "NFC"}
_DOTTED_CAPITAL = regex.compile("İ")
# In Turkish, I is the capital of ı. A word in plain ASCII is taken for a foreign one if it is very
# short, or has a letter that does not go with ı, as "It" and "Internet" do.
_DOTLESS_CAPITAL = regex.compile(
    r"(?<![\pL']\pL?)(?:[A-Za-z]{1,2}|[A-Za-z]*[EeiQqWwXx][A-Za-z]*)(?!\pL)(*SKIP)(*FAIL)|I"
)
_LEAST_DOTLESS_SHARE = 0.005  # about a tenth of what Turkish has


def plain_typography(text: str) -> str:
    """One spelling for each kind of quote, dash and ellipsis."""
    if _PLAIN.fullmatch(text):  # a short cut, to the same result
        return text
    text = visible(text).translate(_TYPOGRAPHY)
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    return text


def visible(text: str) -> str:
    """The text without control characters and invisible marks, and with its accents composed."""
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE))


def cleaning_steps(with_typography: bool) -> list[dict[str, Any]]:
    """What `plain_typography` or else `visible` does, as data for other programs."""

    def replacing(table: Mapping[int, str | None]) -> dict[str, Any]:
        surrogates = range(0xD800, 0xE000)  # UTF-8 text has none
        kept = {chr(code): new or "" for code, new in table.items() if code not in surrogates}
        return {"step": "replace_characters", "characters": kept}

    spellings = [
        {"step": "replace_pattern", "pattern": f"(?i){pattern.pattern}", "with": plain}
        for pattern, plain in _SPELLINGS
    ]
    typography = [replacing(_TYPOGRAPHY), *spellings] if with_typography else []
    return [replacing(_INVISIBLE), COMPOSING_STEP, *typography]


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
