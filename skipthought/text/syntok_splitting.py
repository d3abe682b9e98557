"""Sentences by syntok. Stored models use these rules: correct one only in a new version."""

from __future__ import annotations

from typing import Iterator

import regex

from skipthought.text.typography import plain_typography

# Full stops that need no space or capital after them, which syntok would wait for.
CERTAIN_END = r"""[。！？｡।॥؟۔։።]++(?:\s*+[”’」』）》】)]|["'](?=\s|$))*+"""
_UP_TO_CERTAIN_END = regex.compile(rf".*?(?:{CERTAIN_END}|$)", regex.DOTALL)
_LOWERCASE_END = regex.compile(r"""(?<=[.!?]["')]?)(?<!\b(?:\pL|mrs?|dr|st|vs|\.)\.)\s+(?=\w)""")
# Words and commas, with no stop or bracket but at the very end. A semicolon ends nothing before a
# small letter.
_ONE_SENTENCE = regex.compile(r"""(?:[\pL\pN\s,:'"‘’“”—-]++|;(?= [a-z]++[ ,]))*+[.!?]?["”’']?\s*""")
_INNER_WORDS = regex.compile(r"(?<=[\pL,] )\pL[\pL,' -]*(?= \pL)")
_OPENING_BRACKET = regex.compile(r"\p{Ps}")
_MAX_CORRECTIONS = 100


def split_by_syntok(paragraph: str) -> Iterator[str]:
    if _ONE_SENTENCE.fullmatch(paragraph):  # a short cut, to the same result
        yield from filter(None, [paragraph.strip()])
        return
    for part in filter(str.strip, _UP_TO_CERTAIN_END.findall(paragraph)):
        plain = plain_typography(part)
        start = 0
        plain_start = 0
        for plain_end in _sentence_starts(plain)[1:]:
            end = start + _source_length(part[start:], plain[plain_start:plain_end])
            yield part[start:end].strip()
            start = end
            plain_start = plain_end
        yield part[start:].strip()


def _sentence_starts(plain: str) -> list[int]:
    if plain.islower():  # syntok ends no sentence before a small letter
        return [0, *(match.end() for match in _LOWERCASE_END.finditer(plain))]
    from syntok import segmenter  # slow to import, and many uses of a model split nothing
    from syntok.tokenizer import Tokenizer

    tokens = Tokenizer(replace_not_contraction=False).tokenize(_with_inner_words_joined(plain))
    return [sentence[0].offset for sentence in segmenter.segment(tokens)]


def _source_length(text: str, plain: str) -> int:
    """How many of the first characters of `text` have become `plain`."""
    if text.startswith(plain):
        return len(plain)
    length = len(plain)
    for _ in range(_MAX_CORRECTIONS):
        missing = len(plain) - len(plain_typography(text[:length]))
        if not missing:
            break
        length = max(1, length + missing)
    return length


def _with_inner_words_joined(text: str) -> str:
    """Of the same length. syntok is slow for each word, and looks only at those beside a stop.

    Inside brackets it also counts them.
    """
    if _OPENING_BRACKET.search(text):
        return text
    return _INNER_WORDS.sub(lambda words: "x" * len(words[0]), text)
