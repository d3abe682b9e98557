"""The tree of an HTML or XHTML page, and the encoding that it declares."""

from __future__ import annotations

import codecs
import html
import itertools
import re
from typing import Any, Iterator

from skipthought.base.reading import PathLike
from skipthought.documents.charsets import codec_of
from skipthought.documents.document import Unreadable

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


def page_tree(markup: str, path: PathLike) -> Any:
    """As a browser parses it, but that `<title/>` never swallows the page."""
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
    """It may also be a text, a comment or the whole document."""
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
