"""The text of an HTML page, without its markup, scripts and menus."""

from __future__ import annotations

import codecs
import itertools
import re
from typing import Any, Iterator

from skipthought.documents.charsets import codec_of
from skipthought.documents.document import Block, Page, Reading, Unreadable
from skipthought.files.reading import PathLike, open_bytes, text_codec, whole_text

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
_HEAD_BYTES = 4096  # in which a page names its encoding
_MAX_CHARACTERS = 20_000_000
_MAX_DEPTH = 20_000  # the time of parsing grows with its square
_NESTING_TAG = re.compile(r"<(/?)(?:div|span|section|blockquote|ul|ol|table)[\s>]", re.I)
_CHARSET = re.compile(r"""(?:charset|encoding)\s*=\s*["']?([\w.:-]+)""", re.I)
_TEXT = "-text"  # the parser's name for a node that is not an element


def read_markup(path: PathLike, reading: Reading) -> str:
    refusal = (
        f"{path} is over the limit of {_MAX_CHARACTERS:,} characters for its format. Split it, or "
        "set the format to text."
    )
    return whole_text(path, reading.encoding, reading.encoding_option, _MAX_CHARACTERS, refusal)


def read_html(path: PathLike, reading: Reading) -> Page:
    """A page's own declaration of its encoding holds, unless the user has named another."""
    with open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES)
    if text_codec(reading.encoding) == "utf-8":
        reading = reading._replace(encoding=_declared_codec(head) or "utf-8")
    return html_page(read_markup(path, reading))


def html_page(markup: str) -> Page:
    depths = itertools.accumulate(-1 if slash else 1 for slash in _NESTING_TAG.findall(markup))
    if max(depths, default=0) > _MAX_DEPTH:
        raise Unreadable(f"A page's elements are nested over the limit of {_MAX_DEPTH:,} deep.")
    tree = _parse(markup)
    links = tree.css("link[rel~=canonical i][href]")
    fields = {"url": _attribute(links[0], "href")} if links else {}
    for title in tree.css("title"):
        if all(node.tag != "svg" for node in _with_ancestors(title)):
            fields.setdefault("title", title.text())
    mains = tree.css("main, [role=main]")
    shown = (main for main in mains if not any(map(_is_hidden, _with_ancestors(main))))
    return Page(list(_blocks(next(shown, tree.root))), fields)


def opens_hidden_element(start_tag: str) -> bool:
    hidden = filter(_is_hidden, _parse(f"{start_tag}text").css("*"))
    return any(node.text() for node in hidden)


def _parse(markup: str) -> Any:
    from selectolax.lexbor import LexborHTMLParser  # slow to import

    return LexborHTMLParser(markup)


def _declared_codec(head: bytes) -> str | None:
    if head.startswith(codecs.BOM_UTF8):
        return "utf-8"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    text = head.decode("latin-1")
    declarations = [
        _attribute(meta, "content") or f"charset={_attribute(meta, 'charset')}"
        for meta in _parse(text).css("meta[charset], meta[http-equiv=content-type i]")
    ]
    declarations += re.findall(r"^<\?xml[^>]*", text)
    labels = (label for each in declarations for label in _CHARSET.findall(each))
    codec = next(filter(None, map(codec_of, labels)), None)
    # A page whose declaration could be read as ASCII is not in UTF-16.
    return "utf-8" if codec and codec.startswith("utf-16") else codec


def _attribute(node: Any, name: str) -> str:
    return node.attributes.get(name) or ""


def _is_element(node: Any) -> bool:
    """It may also be a text, a comment or the whole document."""
    return (node.tag or "")[:1].isalpha()


def _with_ancestors(node: Any) -> Iterator[Any]:
    while node is not None and _is_element(node):
        yield node
        node = node.parent


def _children(node: Any) -> list[Any]:
    """Its texts and the elements that are shown, with the last one first, as a stack takes them."""
    children = node.iter(include_text=True)
    return [each for each in children if each.tag == _TEXT or not _is_unseen(each)][::-1]


def _is_hidden(node: Any) -> bool:
    """A browser's search opens what is hidden `until-found`, so that is part of the page."""
    has_attribute = (node.attributes.get("hidden", "until-found") or "").lower() != "until-found"
    return has_attribute or bool(_HIDING_STYLE.search(_attribute(node, "style")))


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
    if not _is_element(node):
        return True
    is_local_link = node.tag == "a" and _attribute(node, "href").startswith("#")
    if is_local_link and not any(map(str.isalnum, node.text())):  # the ¶ beside a heading
        return True
    return node.tag in _UNSEEN or _attribute(node, "role") in _UNSEEN_ROLES or _is_hidden(node)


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
    names = (_attribute(mark, "id") or _attribute(mark, "name") for mark in marks)
    return next(filter(None, names), None)
