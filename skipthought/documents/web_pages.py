"""The text of an HTML or XHTML page, without its markup, scripts and menus."""

from __future__ import annotations

import codecs
import html
import itertools
import re
from typing import Any, Iterator

from skipthought.base.reading import PathLike, open_bytes, text_codec, whole_text
from skipthought.documents.charsets import checked_text, codec_of
from skipthought.documents.document import Block, Page, Reading, Unreadable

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
_HEAD_SIZE = 4096  # in which a page names its encoding and its kind
_CHARSET = re.compile(r"""(?:charset|encoding)\s*=\s*["']?([\w.:-]+)""", re.I)
_XHTML = re.compile(r"^\s*<\?xml|www\.w3\.org/1999/xhtml|DTD XHTML")
_MAX_DEPTH = 20_000  # the time of parsing grows with its square
_RAW_TEXT = "title|script|style|textarea|iframe|noframes|noembed|xmp"
_ATTRIBUTES = r"""(?:[^>=/]+|=\s*(?:"[^"]*"?|'[^']*'?|[^\s>]*)|/(?!>))*"""
# A comment, an element that holds no tags, or a start tag. Each may run to the page's end.
_PIECE = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|\Z))|<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)"
    rf"|<(?P<name>(?P<raw>{_RAW_TEXT})(?=[\s/>])|[a-z][^\s/>]*){_ATTRIBUTES}"
    r"(?:(?P<closed>/>)|>(?(raw).*?(?:</(?P=raw)(?=[\s/>])|\Z))|\Z)",
    re.I | re.DOTALL,
)
_RAW_START = re.compile(f"<(?:{_RAW_TEXT}){_ATTRIBUTES}(/>)?", re.I)
_TEMPLATE = re.compile(r"(?<=[</])template(?=[\s/>])", re.I)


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
    """A node's texts and shown elements, with the last one first, as a stack takes them."""
    children = node.iter(include_text=True)
    return [each for each in children if each.tag == _TEXT or not _is_unseen(each)][::-1]


def _is_hidden(node: Any) -> bool:
    """A browser's search opens what is hidden `until-found`, so that is part of the page."""
    has_attribute = (node.attributes.get("hidden", "until-found") or "").lower() != "until-found"
    return has_attribute or bool(_HIDING_STYLE.search(attribute(node, "style")))


def _blocks(root: Any) -> Iterator[Block]:
    """Walks the tree with a stack, because elements nest deeper than Python's calls may."""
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
    """A heading's own id, that of a mark inside it, or that of the section that it opens."""
    earlier = heading.prev
    while earlier is not None and earlier.tag != "p" and earlier.tag not in _HEADINGS:
        earlier = earlier.prev
    marks = [heading, *heading.css("a"), *([heading.parent] if earlier is None else [])]
    names = (attribute(mark, "id") or attribute(mark, "name") for mark in marks)
    return next(filter(None, names), None)


def page_tree(markup: str, path: PathLike) -> Any:
    """The page as a browser parses it, but that `<title/>` never swallows the page."""
    is_xhtml = ".xhtml" in str(path).lower()[-10:] or bool(_XHTML.search(markup[:_HEAD_SIZE]))
    if is_xhtml or any(_RAW_START.findall(markup)):
        markup = _PIECE.sub(lambda piece: _as_html(piece, is_xhtml), markup)
    if markup.count("<") > _MAX_DEPTH and any(depth > _MAX_DEPTH for depth in _depths(markup)):
        raise Unreadable(f"{path} has elements nested over the limit of {_MAX_DEPTH:,} deep.")
    return parse(markup)


def parse(markup: str) -> Any:
    from selectolax.lexbor import LexborHTMLParser  # slow to import

    return LexborHTMLParser(markup)


def declared_codec(content: bytes) -> str | None:
    if content.startswith(codecs.BOM_UTF8):
        return "utf-8"
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    text = content[:_HEAD_SIZE].decode("latin-1")
    declarations = [
        attribute(meta, "content") or f"charset={attribute(meta, 'charset')}"
        for meta in page_tree(text, "").css("meta[charset], meta[http-equiv=content-type i]")
    ]
    declarations += re.findall(r"^<\?xml[^>]*", text)
    labels = (label for each in declarations for label in _CHARSET.findall(each))
    codec = next(filter(None, map(codec_of, labels)), None)
    # A page whose declaration could be read as ASCII is not in UTF-16.
    return "utf-8" if codec and codec.startswith("utf-16") else codec


def attribute(node: Any, name: str) -> str:
    return node.attributes.get(name) or ""


def is_element(node: Any) -> bool:
    """A node may also be a text, a comment or the whole document."""
    return (node.tag or "")[:1].isalpha()


def with_ancestors(node: Any) -> Iterator[Any]:
    while node is not None and is_element(node):
        yield node
        node = node.parent


def _as_html(piece: re.Match[str], is_xhtml: bool) -> str:
    """HTML's parser takes a self-closed tag for an open one, and character data for a comment."""
    # It would take </br> for a second line break.
    if piece["closed"] and (is_xhtml or piece["raw"]) and piece["name"].lower() != "br":
        return f"{piece[0][:-2]}></{piece['name']}>"
    return html.escape(piece["data"]) if is_xhtml and piece["data"] else piece[0]


def _depths(markup: str) -> Iterator[int]:
    """How many elements are open after each stretch of tags.

    Only the parser knows which tags close others. It is given one stretch at a time, behind the
    elements that were left open, so it never goes far past the limit.
    """
    markup = _TEMPLATE.sub("object", markup)  # the parser keeps a template's content out of reach
    stretch = _MAX_DEPTH // 2
    pieces = itertools.islice(_PIECE.finditer(markup), stretch, None, stretch)
    ends = [piece.start() for piece in pieces]
    opened: list[str] = []
    for start, end in zip([0, *ends], [*ends, None]):
        # A script may stand anywhere, even among a table's rows.
        tree = parse(f"{''.join(opened)}{markup[start:end]}<script data-end-of-stretch></script>")
        last = tree.css_first("[data-end-of-stretch]")
        opened = [f"<{node.tag}>" for node in with_ancestors(last)][:0:-1]
        yield len(opened)
