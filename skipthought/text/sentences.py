"""Lines to paragraphs, and paragraphs to sentences."""

from __future__ import annotations

from typing import Iterable, Iterator

import regex

from skipthought.text.typography import plain_typography

# Text with no blank lines is taken in pieces of this size, so that memory stays flat.
MAX_PARAGRAPH_CHARACTERS = 100_000

# Full stops that need no space or capital after them, which syntok would wait for.
_CERTAIN_END = r"""[。！？｡।॥؟۔։።]++(?:\s*+[”’」』）》】)]|["'](?=\s|$))*+"""
_UP_TO_CERTAIN_END = regex.compile(rf".*?(?:{_CERTAIN_END}|$)", regex.DOTALL)
_LOWERCASE_END = regex.compile(r"""(?<=[.!?]["')]?)(?<!\b(?:\pL|mrs?|dr|st|vs|\.)\.)\s+(?=\w)""")
_LAST_END = regex.compile(rf"""{_CERTAIN_END}|\p{{Ll}}{{4}}[.!?]["”’']?\s""", regex.REVERSE)
# Words and commas, with no stop or bracket but at the very end. A semicolon ends nothing before a
# small letter.
_ONE_SENTENCE = regex.compile(r"""(?:[\pL\pN\s,:'"‘’“”—-]++|;(?= [a-z]++[ ,]))*+[.!?]?["”’']?\s*""")
_INNER_WORDS = regex.compile(r"(?<=[\pL,] )\pL[\pL,' -]*(?= \pL)")
_OPENING_BRACKET = regex.compile(r"\p{Ps}")
_MAX_CORRECTIONS = 100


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


def sentences_of(text: str) -> list[str]:
    """Each is as the text spells it, but for the line breaks inside a paragraph."""
    if len(text) <= MAX_PARAGRAPH_CHARACTERS and text.isprintable():  # so it is one paragraph
        return list(split_sentences(text))
    return [
        each for paragraph in paragraphs(text.splitlines()) for each in split_sentences(paragraph)
    ]


def split_sentences(paragraph: str) -> Iterator[str]:
    if _ONE_SENTENCE.fullmatch(paragraph):  # a short cut, to the same result
        yield from filter(None, [paragraph.strip()])
        return
    for part in filter(str.strip, _UP_TO_CERTAIN_END.findall(paragraph)):
        plain, start, plain_start = plain_typography(part), 0, 0
        for plain_end in _sentence_starts(plain)[1:]:
            end = start + _source_length(part[start:], plain[plain_start:plain_end])
            yield part[start:end].strip()
            start, plain_start = end, plain_end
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
