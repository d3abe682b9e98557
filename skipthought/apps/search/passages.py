"""Cuts a document into passages: at its headings, and then at the ends of sentences."""

from __future__ import annotations

import math
from typing import Iterator, Sequence

import regex

from skipthought.apps.search.blocks import Entry, Passage
from skipthought.base.errors import UserError
from skipthought.documents.document import Block, one_line
from skipthought.text.paragraphs import CERTAIN_END

PASSAGE_SIZE = 3000
LEAST_PASSAGE_SIZE = 100
MOST_PASSAGE_SIZE = 100_000
MAX_PASSAGES = 100_000  # of one document
# Where a passage may end, the best first: a paragraph, a sentence, a line, a word, a character.
_ENDS = [
    regex.compile(pattern)
    for pattern in (
        r"\n[^\S\n]*\n",
        rf"""{CERTAIN_END}|(?<!\b\pL)[.!?]["”’')]*+\s++""",
        r"\n",
        r"\s++",
        r"\X",
    )
]
_NO_HEADING = Block("")
_SHORTEST_SHARE = 0.7  # of the even length


def sections_of(blocks: Sequence[Block]) -> list[Passage]:
    """A heading with nothing under it joins the section that follows."""
    if len(blocks) == 1 and blocks[0].kind != "heading":  # a short cut for rows, to the same result
        text = blocks[0].text.rstrip().lstrip("\n")
        return [Passage(f"{text}\n\n")] if text else []
    sections: list[Passage] = []
    held: list[str] = []
    heading = _NO_HEADING
    has_body = False
    for block in blocks:
        if block.kind == "heading":
            if has_body:
                sections.append(_section(held, heading))
                held = []
                has_body = False
            heading = block
        if block.text.strip():
            held += [block.text.rstrip().lstrip("\n"), "\n\n"]
            has_body = has_body or block.kind != "heading"
    return [*sections, _section(held, heading)] if held else sections


def cut_into_passages(entry: Entry, size: int) -> Entry:
    if sum(len(section.text) // size + 1 for section in entry.passages) > MAX_PASSAGES:
        raise UserError(
            f"The document {entry.id[:80]!r} is over the limit of {MAX_PASSAGES:,} passages. Split "
            "it, or raise --passage-size."
        )
    passages = [
        Passage(text, section.section, section.anchor)
        for section in entry.passages
        for text in slices_of(section.text, size)
    ]
    return entry._replace(passages=passages)


def slices_of(text: str, size: int) -> Iterator[str]:
    """Of about even length. None is longer than `size`, apart from white space at its end."""
    start = 0
    last = len(text.rstrip())
    while last - start > size:
        even = math.ceil((last - start) / math.ceil((last - start) / size))
        first = start + int(_SHORTEST_SHARE * even)
        limit = start + size
        for pattern in _ENDS:
            ends = [match.end() for match in pattern.finditer(text, first, limit + 1)]
            ends = [end for end in ends if end <= limit or text[limit].isspace()]
            if ends:
                break
        end = min(ends, key=lambda end: abs(end - start - even), default=limit)
        while text[end].isspace():
            end += 1
        yield text[start:end]
        start = end
    yield text[start:]


def _section(held: list[str], heading: Block) -> Passage:
    return Passage("".join(held), one_line(heading.text), heading.anchor)
