"""Lines to paragraphs."""

from __future__ import annotations

from collections import Counter
from typing import Any, Iterable, Iterator

import regex

from skipthought.base.reading import in_text_chunks

# Full stops that need no space or capital after them, which syntok would wait for.
CERTAIN_END = r"""[。！？｡।॥؟۔։።]++(?:\s*+[”’」』）》】)]|["'](?=\s|$))*+"""
# Text with no blank lines is taken in pieces of this size, so that memory stays flat.
MAX_PARAGRAPH_CHARACTERS = 100_000
_LAST_END = regex.compile(rf"""{CERTAIN_END}|\p{{Ll}}{{4}}[.!?]["”’']?\s""", regex.REVERSE)

_EVIDENCE_CHARACTERS = 1_000_000
_HYPHENS = "-‐"
_BREAK_MARKS = "\u00ad¬⸗"  # unlike a hyphen, these are never part of a word
_HALF = r"[\pL\pM]{1,50}+"
# These start at the hyphen and look around it, which is far faster than trying at every letter.
_BEFORE = rf"(?<=(?<![\pL\pM])({_HALF}).)"
_BREAK = regex.compile(rf"([{_HYPHENS}{_BREAK_MARKS}]){_BEFORE}[^\S\n]*\n[^\S\n]*(?=({_HALF}))")
_WORD = regex.compile(_HALF)
_COMPOUND = regex.compile(rf"[{_HYPHENS}]{_BEFORE}(?=({_HALF}))")


def paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Joins wrapped lines, and the words that they break. A blank line ends a paragraph."""
    blocks = in_text_chunks(lines, _EVIDENCE_CHARACTERS, _EVIDENCE_CHARACTERS)
    yield from joined_lines(
        line for block in blocks for line in unbroken("\n".join(block)).split("\n")
    )


def unbroken(text: str) -> str:
    """Mends words that are broken at a line's end, by how the rest of the text spells them."""
    breaks = list(_BREAK.finditer(text))
    if not breaks:
        return text
    starts = [0, *(each.end(3) for each in breaks)]
    ends = [*(each.start(2) for each in breaks), len(text)]
    rest = " ".join(text[start:end] for start, end in zip(starts, ends)).casefold()
    words: Counter[str] = Counter()
    for chunk, count in Counter(rest.split()).items():
        for word in [chunk] if chunk.isalpha() else _WORD.findall(chunk):
            words[word] += count
    compounds = Counter(_COMPOUND.findall(rest))

    def joint(match: Any) -> str:
        mark, first, second = match.groups()
        halves = first.casefold(), second.casefold()
        if mark in _BREAK_MARKS or words["".join(halves)] > compounds[halves]:
            return ""
        if compounds[halves] or (second[0].isupper() and not first.isupper()):
            return mark
        is_a_word = len(second) > 2 and halves[1] in words  # as in "pre- and post-war"
        return match[0] if is_a_word else ""

    return _BREAK.sub(joint, text)


def joined_lines(lines: Iterable[str]) -> Iterator[str]:
    held: list[str] = []
    size = 0
    for line in map(str.strip, lines):
        if line:
            held.append(line)
            size += len(line) + 1
        if held and (not line or size > MAX_PARAGRAPH_CHARACTERS):
            *pieces, rest = _cut_into_pieces(" ".join(held))
            yield from pieces
            if line:
                held = [rest]
            else:
                yield rest
                held = []
            size = sum(map(len, held))
    if held:
        yield " ".join(held)


def _cut_into_pieces(text: str) -> Iterator[str]:
    """Cut long text at the ends of sentences or, failing that, at spaces."""
    start = 0
    while len(text) - start > MAX_PARAGRAPH_CHARACTERS:
        limit = start + MAX_PARAGRAPH_CHARACTERS
        last_end = _LAST_END.search(text, start, limit)
        cut = last_end.end() if last_end else text.rfind(" ", start, limit) + 1 or limit
        yield text[start:cut]
        start = cut
    yield text[start:]
