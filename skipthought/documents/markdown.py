"""The blocks of a Markdown file."""

from __future__ import annotations

import html
import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from typing import Any, Iterable, Iterator

import regex
import yaml

from skipthought.base.reading import PathLike
from skipthought.documents.document import Block, Page, Reading, Unreadable
from skipthought.documents.web_pages import html_page, opens_hidden_element, read_markup

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_SETTING = re.compile(r"""["']?([\w.-]+)["']?[ \t]*(?::(?!\S)|=)(.*)""")
_MAX_FRONT_MATTER = 100_000
# As MkDocs writes an admonition or a tab, whose body is indented.
_ADMONITION = re.compile(r"""( *)(?:(?:!!!|\?\?\?\+?) +[\w -]*|===\+? +(?="))(?:"(.*)")?\s*""")
_FENCED_ADMONITION = re.compile(r"^ *(?::::+|///+) ?\{?[\w-]*\}?(?: \|)?", re.MULTILINE)
_EXPLICIT_ANCHOR = re.compile(r"\{:? ?#([\w-]+) ?\}$")
_FOOTNOTE_MARK = re.compile(r"\[\^[^\]\s]{1,40}\]:?")
_BOX = re.compile(r"^\[(?:[ xX]|![A-Z]+)\]")  # of a task or an alert
_INLINE_CODE = re.compile(r"(`+)([^`\n]+)\1")
_TAG = re.compile(r"<(?P<closing>/?)(?P<name>\w+)[^<>]*(?<!/)>")
_MAX_NESTING = 100  # a list takes two levels


def read_markdown(path: PathLike, reading: Reading) -> Page:
    fields, text = _front_matter(read_markup(path, reading))
    tokens = _parser().parse(_with_admonitions_opened(text))
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):
        raise Unreadable(f"{path} nests lists or quotes too deeply. Set the format to text.")
    blocks: list[Block] = []
    anchors: Counter[str] = Counter()
    tokens = list(_visible_tokens(tokens))
    for earlier, token in zip([None, *tokens], tokens):
        if token.type in ("fence", "code_block"):
            blocks.append(Block(token.content.strip("\n"), "code"))
        elif token.type == "html_block":
            markup = _INLINE_CODE.sub(lambda code: html.escape(code[2], quote=False), token.content)
            is_markdown = "<pre" not in token.content
            blocks += html_page(markup if is_markdown else token.content, path).blocks
        elif token.type == "inline":
            prose = _BOX.sub("", "".join(_inline_text(_visible_tokens(token.children))))
            if earlier and earlier.type == "heading_open":
                blocks.append(_heading(prose, anchors))
            else:
                blocks.append(Block(_FENCED_ADMONITION.sub("", prose).strip()))
    return Page(blocks, fields)


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The front matter's fields, and the rest of the text. Prose between two rules stays."""
    block = _FRONT_MATTER.match(text[:_MAX_FRONT_MATTER])
    values: dict[str, list[str]] = {}
    for line in block[2].split("\n") if block else ():
        setting = _SETTING.fullmatch(line)
        if setting:
            value_lines = values[setting[1].casefold()] = [setting[2]]
        elif values and line.startswith((" ", "\t", "- ", "[", "]")):
            value_lines.append(line)
        elif line.strip() and not line.startswith("#"):
            return {}, text
    if not block or not values:
        return {}, text
    fields = {key: _parse_value("\n".join(lines)) for key, lines in values.items()}
    return fields, text[block.end() :]


def _parse_value(source: str) -> str | list[str]:
    """A text, or a list of them. TOML spells those much as YAML does."""
    with suppress(yaml.YAMLError, RecursionError):
        value = yaml.load(source, yaml.BaseLoader)
        if all(isinstance(item, str) for item in (value if isinstance(value, list) else [value])):
            return value
    return source.strip()


def _with_admonitions_opened(text: str) -> str:
    """Admonitions' bodies lose their indent, or they would pass for code."""
    lines: list[str] = []
    indents: list[int] = []  # of the bodies that are open
    for line in text.expandtabs(4).split("\n"):
        while indents and line[: indents[-1]].strip():
            indents.pop()
        opening = _ADMONITION.fullmatch(line[:1000])
        removed = 4 * len(indents)
        if opening:
            indent, title = opening.groups("")
            lines.append(f"\n{indent[removed:]}{title}\n")
            indents.append(len(indent) + 4)
        else:
            lines.append(line[removed:])
    return "\n".join(lines)


def _heading(text: str, anchors: Counter[str]) -> Block:
    """A heading without an anchor of its own gets the one that GitHub would give it."""
    explicit = _EXPLICIT_ANCHOR.search(text)
    if explicit:
        return Block(text[: explicit.start()].strip(), "heading", explicit[1])
    anchor = regex.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
    repeats = anchors[anchor]
    anchors[anchor] += 1
    return Block(text, "heading", f"{anchor}-{repeats}" if repeats else anchor)


def _visible_tokens(tokens: list[Any]) -> Iterator[Any]:
    """Leaves out the Markdown between the tags of a hidden HTML element."""
    hidden_tag = None
    depth = 0  # of open elements with that tag
    for token in tokens:
        if not depth:
            yield token
        for tag in _TAG.finditer(token.content if token.type.startswith("html") else ""):
            name = tag["name"].lower()
            if depth and name == hidden_tag:
                depth += -1 if tag["closing"] else 1
            elif not depth and opens_hidden_element(tag[0]):
                hidden_tag = name
                depth = 1


def _inline_text(tokens: Iterable[Any]) -> Iterator[str]:
    """Code inside a sentence stays, because it is a word of that sentence."""
    for token in tokens:
        if token.type == "text":
            yield _FOOTNOTE_MARK.sub("", token.content)
        elif token.type == "code_inline":
            yield token.content
        elif token.type.endswith("break") or token.content.lower().startswith("<br"):
            yield "\n"


@lru_cache(maxsize=None)
def _parser() -> Any:
    from markdown_it import MarkdownIt  # slow to import
    from markdown_it.rules_block import reference

    def link_definition(state: Any, line: int, end: int, is_silent: bool) -> bool:
        is_a_footnote = state.src.startswith("[^", state.bMarks[line] + state.tShift[line])
        return not is_a_footnote and reference(state, line, end, is_silent)

    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING})
    parser.block.ruler.at("reference", link_definition)
    return parser.enable(["table", "strikethrough"])
