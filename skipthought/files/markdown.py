"""The prose of a Markdown file."""

from __future__ import annotations

import html
import re
from functools import lru_cache
from typing import Any, Iterable, Iterator

from skipthought.files.reading import MAX_LINE_CHARACTERS, PathLike, within_limit

_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(?=\S).*?\n(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL
)
# Addresses, footnotes' marks, task boxes and headings' anchors.
_NOT_PROSE = re.compile(
    r"\b(?:https?://|www\.)[!-~]*[\w/]|\[\^[^\]\s]{1,40}\]:?|^\[(?:[ xX]|![A-Z]+)\]|\{#[\w-]+\}$",
    re.ASCII,
)
_TAG = re.compile(r"<[^<>]*>")
_HTML_WITHOUT_PROSE = ("<!", "<?", "<script", "<style", "<pre")


def prose_lines(path: PathLike, lines: Iterable[str]) -> Iterator[str]:
    """Its paragraphs, headings, list items and cells, with a blank line after each."""
    refusal = (
        f"{path} is over the limit of {MAX_LINE_CHARACTERS:,} characters for Markdown. Split it, "
        "or set the format to text."
    )
    text = "\n".join(within_limit(lines, MAX_LINE_CHARACTERS, refusal))
    front_matter = _FRONT_MATTER.match(text)
    for block in _parser().parse(text[front_matter.end() if front_matter else 0 :]):
        if block.type == "inline":
            prose = "".join(_inline_text(block.children))
        elif block.type == "html_block" and not block.content.lstrip().lower().startswith(
            _HTML_WITHOUT_PROSE
        ):
            prose = html.unescape(_TAG.sub(" ", block.content))
        else:
            continue
        yield from [*_NOT_PROSE.sub("", prose).split("\n"), ""]


def _inline_text(tokens: list[Any]) -> Iterator[str]:
    """Code inside a sentence stays, because it is a word of that sentence."""
    for earlier, token in zip([None, *tokens], tokens):
        if token.type in ("text", "code_inline") and not (
            earlier and earlier.markup == "autolink" and earlier.nesting == 1
        ):
            yield token.content
        elif token.type.endswith("break") or token.content.lower().startswith("<br"):
            yield "\n"


@lru_cache(maxsize=None)
def _parser() -> Any:
    from markdown_it import MarkdownIt  # slow to import

    return MarkdownIt("commonmark").enable(["table", "strikethrough"])
