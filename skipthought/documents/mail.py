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

from skipthought.documents.charsets import codec_of
from skipthought.documents.document import Block, Page, Reading, Unreadable
from skipthought.documents.web_pages import html_page
from skipthought.documents.whole_files import file_content
from skipthought.files.reading import PathLike
from skipthought.system.console import log

_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s*=\?[^?\s]+\?[bq]\?[^?]*\?=)*", re.I)
_ENCRYPTED_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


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
        body = _part_blocks(message, reading.encoding)
        if any(map(_is_encrypted, message.walk())):
            if not body:
                raise Unreadable(f"{path} is encrypted. Save it again after decrypting it.")
            log.warning(f"a part of {path} is encrypted, and is left out.")
        names = {"title": "subject", "from": "from", "to": "to"}
        fields = {field: _header(message, name) for field, name in names.items()}
    with suppress(TypeError, ValueError, OverflowError):
        fields["date"] = parsedate_to_datetime(_header(message, "date")).date().isoformat()
    return Page([Block(fields["title"], "heading"), *body], fields, ("from", "to", "date"))


def _part_blocks(part: Any, encoding: str) -> list[Block]:
    kind = part.get_content_type()
    if _is_encrypted(part):
        return []
    if kind == "multipart/alternative" and part.is_multipart():
        versions = sorted(part.get_payload(), key=lambda x: x.get_content_type() != "text/plain")
        return next(filter(None, (_part_blocks(each, encoding) for each in versions)), [])
    if part.is_multipart():  # a forwarded message is one too
        blocks = []
        for inner in part.get_payload():
            subject = _header(inner, "subject") if kind.startswith("message/") else ""
            blocks += [Block(subject, "heading")] if subject else []
            blocks += _part_blocks(inner, encoding)
        return blocks
    if kind not in ("text/plain", "text/html") or part.get_content_disposition() == "attachment":
        return []
    codec = codec_of(part.get_content_charset() or "")
    content = part.get_payload(decode=True)
    text = content.decode(codec, "replace") if codec else content.decode(encoding)
    if kind == "text/html":
        return html_page(text).blocks
    text = "\n".join(text.splitlines())
    if str(part.get_param("format")).lower() == "flowed":
        text = _unflowed(text, deletes_space=str(part.get_param("delsp")).lower() == "yes")
    return [Block(text)] if text.strip() else []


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
    """As it is written, with its encoded words decoded. It is not parsed, so it cannot be wrong."""
    raw = next((value for key, value in message.raw_items() if key.lower() == name), "")
    content = raw.encode("ascii", "surrogateescape")
    text = content.decode("utf-8", "replace")
    if "\ufffd" in text:  # an old program writes its headers as it does the body
        text = content.decode(codec_of(message.get_content_charset() or "") or "utf-8", "replace")
    return _ENCODED_WORDS.sub(_decoded_words, " ".join(text.split()))


def _decoded_words(words: re.Match[str]) -> str:
    try:
        parts = decode_header(words[0])
    except HeaderParseError:
        return words[0]
    names = (codec_of((label or "").partition("*")[0]) or "utf-8" for _, label in parts)
    return "".join(data.decode(codec, "replace") for (data, _), codec in zip(parts, names))
