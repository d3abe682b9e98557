"""Lines to paragraphs, and paragraphs to sentences."""

from __future__ import annotations

from typing import Iterable, Iterator

import regex
from syntok import segmenter
from syntok.tokenizer import Tokenizer as SyntokTokenizer

from skipthought.text.tokens import plain_typography

# Text with no blank lines is taken in pieces of this size, so that memory stays flat.
MAX_PARAGRAPH_CHARACTERS = 100_000

# Full stops that need no space or capital after them, which syntok would wait for.
_CERTAIN_END = r"""[。！？｡।॥؟۔։።]++(?:\s*+[”’」』）》】)]|["'](?=\s|$))*+"""
_UP_TO_CERTAIN_END = regex.compile(rf".*?(?:{_CERTAIN_END}|$)", regex.DOTALL)
_LOWERCASE_END = regex.compile(r"""(?<=[.!?]["')]?)(?<!\b(?:\pL|mrs?|dr|st|vs|\.)\.)\s+(?=\w)""")
_LAST_END = regex.compile(rf"""{_CERTAIN_END}|\p{{Ll}}{{4}}[.!?]["”’']?\s""", regex.REVERSE)
_INNER_WORDS = regex.compile(r"(?<=[\pL,] )\pL[\pL,' -]*(?= \pL)")
_OPENING_BRACKET = regex.compile(r"\p{Ps}")
_SYNTOK = SyntokTokenizer(replace_not_contraction=False)


def paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Join wrapped lines. A blank line ends a paragraph."""
    held: list[str] = []
    size = 0
    for line in map(str.strip, lines):
        if line:
            held.append(line)
            size += len(line) + 1
        if held and (not line or size > MAX_PARAGRAPH_CHARACTERS):
            *pieces, rest = _pieces(" ".join(held))
            yield from pieces
            if not line:
                yield rest
            held, size = ([rest], len(rest)) if line else ([], 0)
    if held:
        yield " ".join(held)


def _pieces(text: str) -> Iterator[str]:
    """Cut long text at the ends of sentences or, failing that, at spaces."""
    start = 0
    while len(text) - start > MAX_PARAGRAPH_CHARACTERS:
        limit = start + MAX_PARAGRAPH_CHARACTERS
        last_end = _LAST_END.search(text, start, limit)
        cut = last_end.end() if last_end else text.rfind(" ", start, limit) + 1 or limit
        yield text[start:cut]
        start = cut
    yield text[start:]


def split_sentences(paragraph: str) -> Iterator[str]:
    for part in filter(str.strip, _UP_TO_CERTAIN_END.findall(paragraph)):
        part = plain_typography(part)
        if part.islower():  # syntok ends no sentence before a small letter
            yield from _LOWERCASE_END.split(part)
            continue
        for sentence in segmenter.segment(_SYNTOK.tokenize(_with_inner_words_joined(part))):
            yield part[sentence[0].offset : sentence[-1].offset + len(sentence[-1].value)]


def _with_inner_words_joined(text: str) -> str:
    """Of the same length. syntok is slow for each word, and looks only at those beside a stop.

    Inside brackets it also counts them.
    """
    if _OPENING_BRACKET.search(text):
        return text
    return _INNER_WORDS.sub(lambda words: "x" * len(words[0]), text)
