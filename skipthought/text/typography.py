"""One spelling for the characters that people and programs write in many ways."""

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


def plain_typography(text: str) -> str:
    """One spelling for each kind of quote, dash and ellipsis."""
    if _PLAIN.fullmatch(text):  # a short cut, to the same result
        return text
    text = visible(text).translate(_TYPOGRAPHY)
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    return text


def visible(text: str) -> str:
    """Without control characters and invisible marks, and with accents composed."""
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
