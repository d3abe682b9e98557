"""The text of an HTML page, without its markup, scripts and menus."""

from __future__ import annotations

import codecs
import re
import warnings
from contextlib import suppress
from typing import Any, Iterator

from skipthought.documents.document import Block, Page, Reading
from skipthought.files.reading import PathLike, open_bytes, text_codec, whole_text
from skipthought.system.errors import UserError

_UNSEEN = {"title", "script", "style", "template", "noscript", "svg", "nav", "select", "rt"}
_UNSEEN_ROLES = {"navigation", "search", "banner", "contentinfo"}
_HIDING_STYLE = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)\b", re.I)
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font"),
    *("i", "img", "ins", "kbd", "mark", "q", "ruby", "s", "samp", "small", "span", "strike"),
    *("strong", "sub", "sup", "time", "tt", "u", "var", "wbr"),
}
_HEAD_BYTES = 4096  # in which a page names its encoding
_MAX_CHARACTERS = 20_000_000
# Browsers read these names as other encodings.
_AS_BROWSERS_READ = {
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "ascii": "utf-8",
    "utf-16": "utf-8",
}


def read_markup(path: PathLike, reading: Reading) -> str:
    refusal = (
        f"{path} is over the limit of {_MAX_CHARACTERS:,} characters for its format. Split it, or "
        "set the format to text."
    )
    return whole_text(path, reading.encoding, reading.encoding_option, _MAX_CHARACTERS, refusal)


def read_html(path: PathLike, reading: Reading) -> Page:
    """A page's own declaration of its encoding holds, unless the user has named another."""
    from bs4.dammit import EncodingDetector  # slow to import

    with open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES)
    declared = EncodingDetector.find_declared_encoding(head, is_html=True)
    has_bom = head.startswith(codecs.BOM_UTF8)
    if declared and text_codec(reading.encoding) == "utf-8" and not has_bom:
        with suppress(UserError):  # browsers too pass over a name that they do not know
            encoding = _AS_BROWSERS_READ.get(text_codec(declared), declared)
            reading = reading._replace(encoding=encoding)
    return html_page(read_markup(path, reading))


def html_page(markup: str) -> Page:
    from bs4 import BeautifulSoup

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the markup looks like an address, or like XML
        soup: Any = BeautifulSoup(markup, "html.parser")
    title = soup.find("title")
    link = soup.find("link", rel="canonical")
    fields = {"url": link["href"]} if link and link.get("href") else {}
    if title and not title.find_parent("svg"):
        fields["title"] = title.get_text()
    mains = [*soup.find_all("main"), *soup.find_all(role="main")]
    shown = (main for main in mains if not any(map(_is_hidden, [main, *main.parents])))
    return Page(list(_blocks(next(shown, soup))), fields)


def opens_hidden_element(start_tag: str) -> bool:
    from bs4 import BeautifulSoup

    tags = BeautifulSoup(start_tag, "html.parser").find_all(True)
    return any(_is_hidden(tag) and not tag.can_be_empty_element for tag in tags)


def _is_hidden(tag: Any) -> bool:
    """A browser's search opens what is hidden `until-found`, so that is part of the page."""
    has_attribute = tag.get("hidden", "until-found").lower() != "until-found"
    return has_attribute or bool(_HIDING_STYLE.search(tag.get("style", "")))


def _blocks(root: Any) -> Iterator[Block]:
    """It keeps a stack of its own, because tags that are never closed nest without limit."""
    from bs4 import NavigableString

    stack = [None, root]  # None stands for the end of a block
    held = []
    while stack:
        node = stack.pop()
        if type(node) is NavigableString:  # and not a comment
            held.append(re.sub(r"\s+", " ", node))
            continue
        if node is not None and (node.name is None or _is_unseen(node)):
            continue
        if node is not None and node.name == "br":
            held.append("\n")
        elif node is not None and node.name in _INLINE:
            stack += reversed(node.contents)
        else:
            lines = (" ".join(line.split()) for line in "".join(held).split("\n"))
            text = "\n".join(lines).strip()
            if text:
                yield Block(text)
            held = []
            if node is None:
                continue
            if node.name == "pre":
                yield Block(_inner_text(node).strip("\n"), "code")
            elif node.name in _HEADINGS and not node.find(["p", *_HEADINGS]):
                yield Block(" ".join(_inner_text(node).split()), "heading", _anchor(node))
            else:
                stack += [None, *reversed(node.contents)]


def _is_unseen(tag: Any) -> bool:
    is_local_link = tag.name == "a" and tag.get("href", "").startswith("#")
    if is_local_link and not any(map(str.isalnum, tag.get_text())):  # the ¶ beside a heading
        return True
    return tag.name in _UNSEEN or tag.get("role") in _UNSEEN_ROLES or _is_hidden(tag)


def _inner_text(tag: Any) -> str:
    for inner in tag.find_all(True):
        if inner.name == "br":
            inner.replace_with("\n")
        elif _is_unseen(inner):
            inner.extract()
    return tag.get_text()


def _anchor(heading: Any) -> str | None:
    """Its own id, that of a mark inside it, or that of the section that it opens."""
    marks = [heading, *heading.find_all("a")]
    if not heading.find_previous_sibling(["p", *_HEADINGS]):
        marks.append(heading.parent)
    return next(filter(None, (mark.get("id") or mark.get("name") for mark in marks)), None)
