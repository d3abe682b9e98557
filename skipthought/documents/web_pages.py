"""The text of an HTML page, without its markup, scripts and menus."""

from __future__ import annotations

import re
from typing import Any, Iterator

from skipthought.base.reading import PathLike, open_bytes, text_codec, whole_text
from skipthought.documents.charsets import checked_text
from skipthought.documents.document import Block, Page, Reading, Unreadable
from skipthought.documents.html_parsing import (
    attribute,
    declared_codec,
    is_element,
    page_tree,
    parse,
    with_ancestors,
)

_UNSEEN = {
    *("title", "script", "style", "template", "noscript", "noframes", "noembed", "iframe", "svg"),
    *("nav", "select", "datalist", "rt", "rtc", "rp", "annotation"),
}
_UNSEEN_ROLES = {"navigation", "search", "banner", "contentinfo"}
_HIDING_STYLE = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)\b", re.I)
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font"),
    *("i", "img", "ins", "kbd", "mark", "q", "ruby", "s", "samp", "small", "span", "strike"),
    *("strong", "sub", "sup", "time", "tt", "u", "var", "wbr", "rb", "nobr", "acronym", "label"),
    *("math", "semantics", "mrow", "mi", "mn", "mo", "msub", "msup", "mtext"),
}
# What keeps two numbers apart, so that 10<sup>2</sup> is not 102.
_BETWEEN_NUMBERS = {"sup": "^", "sub": "_", "mn": " "}
_MAX_CHARACTERS = 20_000_000
_TOO_LONG = (
    f"is over the limit of {_MAX_CHARACTERS:,} characters for its format. Split it, or set the "
    "format to text."
)
_TEXT = "-text"  # the parser's name for a node that is not an element


def read_markup(path: PathLike, reading: Reading) -> str:
    refusal = f"{path} {_TOO_LONG}"
    return whole_text(path, reading.encoding, reading.encoding_option, _MAX_CHARACTERS, refusal)


def read_html(path: PathLike, reading: Reading) -> Page:
    with open_bytes(path) as stream:
        content = stream.read(4 * _MAX_CHARACTERS + 4)  # no character has more bytes
    markup = decoded_markup(content, path, reading)
    if len(markup) > _MAX_CHARACTERS or len(content) > 4 * _MAX_CHARACTERS:
        raise Unreadable(f"{path} {_TOO_LONG}")
    return html_page(markup, path)


def decoded_markup(content: bytes, path: PathLike, reading: Reading) -> str:
    """A page's own declaration of its encoding holds, unless the user has named another."""
    declared = declared_codec(content) if text_codec(reading.encoding) == "utf-8" else None
    return checked_text(content, declared, path, reading)


def html_page(markup: str, path: PathLike) -> Page:
    tree = page_tree(markup, path)
    links = tree.css("link[rel~=canonical i][href]")
    fields = {"url": attribute(links[0], "href")} if links else {}
    for title in tree.css("title"):
        if all(node.tag != "svg" for node in with_ancestors(title)):
            fields.setdefault("title", title.text())
    mains = tree.css("main, [role=main]")
    shown = (main for main in mains if not any(map(_is_hidden, with_ancestors(main))))
    return Page(list(_blocks(next(shown, tree.root))), fields)


def opens_hidden_element(start_tag: str) -> bool:
    hidden = filter(_is_hidden, parse(f"{start_tag}text").css("*"))
    return any(node.text() for node in hidden)


def _children(node: Any) -> list[Any]:
    """Its texts and the elements that are shown, with the last one first, as a stack takes them."""
    children = node.iter(include_text=True)
    return [each for each in children if each.tag == _TEXT or not _is_unseen(each)][::-1]


def _is_hidden(node: Any) -> bool:
    """A browser's search opens what is hidden `until-found`, so that is part of the page."""
    has_attribute = (node.attributes.get("hidden", "until-found") or "").lower() != "until-found"
    return has_attribute or bool(_HIDING_STYLE.search(attribute(node, "style")))


def _blocks(root: Any) -> Iterator[Block]:
    """It keeps a stack of its own, because elements nest deeper than Python's calls may."""
    stack = [None, root]  # None stands for the end of a block
    held = []
    while stack:
        node: Any = stack.pop()
        tag = None if node is None else node.tag
        if tag == _TEXT:
            held.append(re.sub(r"\s+", " ", node.text_content))
        elif tag == "br":
            held.append("\n")
        elif tag in _INLINE:
            follows_a_digit = tag in _BETWEEN_NUMBERS and held and held[-1][-1:].isdigit()
            if follows_a_digit and re.match(r"[-−]?\d", node.text()):
                held.append(_BETWEEN_NUMBERS[tag])
            stack += _children(node)
        else:
            lines = (" ".join(line.split()) for line in "".join(held).split("\n"))
            text = "\n".join(lines).strip()
            if text:
                yield Block(text)
            held = []
            if tag == "pre":
                yield Block(_inner_text(node).strip("\n"), "code")
            elif tag in _HEADINGS and not any(map(_holds_a_paragraph, node.iter())):
                yield Block(" ".join(_inner_text(node).split()), "heading", _anchor(node))
            elif tag:
                stack += [None, *_children(node)]


def _holds_a_paragraph(node: Any) -> bool:
    """A heading does if its end tag was forgotten."""
    return any(each.tag == "p" or each.tag in _HEADINGS for each in [node, *node.css("*")])


def _is_unseen(node: Any) -> bool:
    if not is_element(node):
        return True
    is_local_link = node.tag == "a" and attribute(node, "href").startswith("#")
    if is_local_link and not any(map(str.isalnum, node.text())):  # the ¶ beside a heading
        return True
    return node.tag in _UNSEEN or attribute(node, "role") in _UNSEEN_ROLES or _is_hidden(node)


def _inner_text(root: Any) -> str:
    stack = [root]
    texts = []
    while stack:
        node = stack.pop()
        if node.tag == _TEXT:
            texts.append(node.text_content)
        else:
            is_on_a_new_line = node.tag == "br" or not (
                node.tag in _INLINE or "".join(texts[-1:]).endswith("\n")
            )
            texts += ["\n"] if is_on_a_new_line else []
            stack += [] if node.tag == "button" else _children(node)  # such as "Copy"
    return "".join(texts)


def _anchor(heading: Any) -> str | None:
    """Its own id, that of a mark inside it, or that of the section that it opens."""
    earlier = heading.prev
    while earlier is not None and earlier.tag != "p" and earlier.tag not in _HEADINGS:
        earlier = earlier.prev
    marks = [heading, *heading.css("a"), *([heading.parent] if earlier is None else [])]
    names = (attribute(mark, "id") or attribute(mark, "name") for mark in marks)
    return next(filter(None, names), None)
