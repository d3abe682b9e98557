"""Cuts a long document into passages at the ends of sentences."""

from __future__ import annotations

import math
import textwrap

from skipthought.text.sentences import sentences_of

MAX_PASSAGE_CHARACTERS = 3000


def passages_in(text: str) -> list[str]:
    """A short document stays whole. A long one gives passages of about even length."""
    text = text.strip()
    if len(text) <= MAX_PASSAGE_CHARACTERS:
        return [text] if text else []
    even_length = len(text) / math.ceil(len(text) / MAX_PASSAGE_CHARACTERS)
    passages = [""]
    for sentence in sentences_of(text):
        is_too_long = len(sentence) > MAX_PASSAGE_CHARACTERS
        for piece in _pieces(sentence) if is_too_long else [sentence]:
            held = len(passages[-1])
            if held >= even_length or held + len(piece) >= MAX_PASSAGE_CHARACTERS:
                passages.append("")
            passages[-1] = f"{passages[-1]} {piece}".lstrip()
    return list(filter(None, passages))


def _pieces(sentence: str) -> list[str]:
    return textwrap.wrap(sentence, MAX_PASSAGE_CHARACTERS, break_on_hyphens=False)
