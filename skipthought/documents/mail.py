"""The text of a saved e-mail message."""

from __future__ import annotations

import codecs
import email
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import Any

from skipthought.base.console import log
from skipthought.base.reading import PathLike
from skipthought.documents.charsets import checked_text, codec_of, decoded
from skipthought.documents.document import Block, Page, Reading, Unreadable
from skipthought.documents.web_pages import decoded_markup, html_page
from skipthought.documents.whole_files import file_content

_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s*=\?[^?\s]+\?[bq]\?[^?]*\?=)*", re.I)
_ENCRYPTED_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_BODY_TYPES = ("text/plain", "text/html", "text/markdown", "text/enriched")
_BOUNDARY = re.compile(rb"^--(\S+)\r?\nContent-", re.I | re.MULTILINE)
_ADDRESS_OR_WORD = re.compile(r"https?://[!-~]+|([^\W_]+)")
_COMPARED_CHARACTERS = 5000


def read_email(path: PathLike, reading: Reading) -> Page:
    """The encoding is for a part that names none of its own."""
    with file_content(path, "message") as content:
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise Unreadable(f"{path} was saved as UTF-16. Save it as the mail program gave it.")
        content = content.replace(codecs.BOM_UTF8, b"", 1).lstrip()
        # Spaces at a line's end are padding (RFC 2045), unless they mark a soft break (RFC 3676).
        if not re.search(rb'(?i)format="?flowed', content):
            content = b"\n".join(map(bytes.rstrip, content.splitlines()))
        message = email.message_from_bytes(content)
        body = part_blocks(message, path, reading)
        if any(map(_is_encrypted, message.walk())):
            if not body:
                raise Unreadable(f"{path} is encrypted. Save it again after decrypting it.")
            log.warning(f"a part of {path} is encrypted, and is left out.")
        names = {"title": "subject", "from": "from", "to": "to"}
        fields = {field: _header(message, name) for field, name in names.items()}
    with suppress(TypeError, ValueError, OverflowError):
        fields["date"] = parsedate_to_datetime(_header(message, "date")).date().isoformat()
    return Page([Block(fields["title"], "heading"), *body], fields, ("from", "to", "date"))


def part_blocks(part: Any, path: PathLike, reading: Reading) -> list[Block]:
    kind = part.get_content_type()
    if _is_encrypted(part):
        return []
    if kind == "multipart/alternative" and part.is_multipart():
        return _of_versions(part.get_payload(), path, reading)
    if part.is_multipart():  # a forwarded message is one too
        blocks = []
        for inner in part.get_payload():
            subject = _header(inner, "subject") if kind.startswith("message/") else ""
            blocks += [Block(subject, "heading")] if subject else []
            blocks += part_blocks(inner, path, reading)
        return blocks
    is_body = kind in _BODY_TYPES or kind.startswith("multipart/")
    if not is_body or part.get_content_disposition() == "attachment":
        return []
    content = part.get_payload(decode=True)
    # Its header names no boundary, or one that the body does not have.
    boundary = kind.startswith("multipart/") and _BOUNDARY.search(content)
    if boundary and boundary[1].decode("latin-1") != part.get_boundary():
        header = b'Content-Type: %s; boundary="%s"\n\n' % (kind.encode(), boundary[1])
        return part_blocks(email.message_from_bytes(header + content), path, reading)
    codec = codec_of(part.get_content_charset() or "")
    if kind == "text/html":
        markup = decoded(content, codec) if codec else decoded_markup(content, path, reading)
        return html_page(markup, path).blocks
    text = decoded(content, codec) if codec else checked_text(content, None, path, reading)
    text = "\n".join(text.splitlines())
    if str(part.get_param("format")).lower() == "flowed":
        text = _unflowed(text, deletes_space=str(part.get_param("delsp")).lower() == "yes")
    return [Block(text)] if text.strip() else []


def _of_versions(versions: list[Message], path: PathLike, reading: Reading) -> list[Block]:
    """Mail programs show the last (RFC 2046). It may be a stub, so one that differs is kept too."""
    kept: list[Block] = []
    failure = None
    for version in reversed(versions):
        try:
            blocks = part_blocks(version, path, reading)
        except Unreadable as error:
            failure = error
            continue
        known = "".join("".join(block.text for block in kept).casefold().split())
        start = " ".join(block.text for block in blocks)[:_COMPARED_CHARACTERS]
        words = _ADDRESS_OR_WORD.findall(start.casefold())
        new = [word for word in words if word not in known]
        if not kept or 2 * len("".join(new)) > len("".join(words)):
            kept += blocks
    if failure and not kept:
        raise failure
    if failure:
        log.warning(f"one version of a message is left out. {failure}")
    return kept


def _unflowed(text: str, deletes_space: bool) -> str:
    """A line that ends in a space goes on in the next, if that is quoted as deeply (RFC 3676)."""
    joined = []
    open_quotes = None  # those of the line before, if it goes on
    for line in text.split("\n"):
        content = line.lstrip(">")
        quotes = line[: len(line) - len(content)]
        content = content[1:] if content.startswith(" ") else content
        if quotes != open_quotes or content == "-- ":
            joined.append(f"\n{quotes} " if quotes else "\n")
        goes_on = content.endswith(" ") and content != "-- "
        joined.append(content[:-1] if goes_on and deletes_space else content)
        open_quotes = quotes if goes_on else None
    return "".join(joined)[1:]


def _is_encrypted(part: Message) -> bool:
    if part.get_content_type() != "text/plain":
        return part.get_content_type() in _ENCRYPTED_TYPES
    content: Any = part.get_payload(decode=True)
    return content.lstrip().startswith(b"-----BEGIN PGP MESSAGE-----")


def _header(message: Message, name: str) -> str:
    """A header as it is written, with its encoded words decoded. Parsing it could fail."""
    raw = next((value for key, value in message.raw_items() if key.lower() == name), "")
    content = raw.encode("ascii", "surrogateescape")
    text = content.decode("utf-8", "replace")
    if "\ufffd" in text:  # an old program writes its headers as it does the body
        text = decoded(content, codec_of(message.get_content_charset() or "") or "utf-8")
    return _ENCODED_WORDS.sub(_decoded_words, " ".join(text.split()))


def _decoded_words(words: re.Match[str]) -> str:
    try:
        parts = decode_header(words[0])
    except HeaderParseError:
        return words[0]
    names = (codec_of((label or "").partition("*")[0]) or "utf-8" for _, label in parts)
    return "".join(decoded(data, codec) for (data, _), codec in zip(parts, names))
