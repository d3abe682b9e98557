"""The bytes of a page or a message as text, by WHATWG's Encoding Standard."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress
from typing import Any, Iterable

import webencodings

from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike, text_codec
from skipthought.documents.document import Reading, Unreadable

# The standard reads each as a wider encoding than Python's codec of that name does.
_WIDER = {
    "gbk": "gb18030",
    "euc-kr": "cp949",
    "shift_jis": "cp932",
    "big5": "big5hkscs",
    "iso-2022-jp": "iso2022_jp_ext",
}
# The bytes of one character. Python's codecs skip only the first byte of a pair that they lack,
# and then read the rest of the line out of step.
_CHARACTERS = {
    "euc_jp": re.compile(rb"\x8f[\xa1-\xfe]{2}|[\x8e\x8f\xa1-\xfe][\x80-\xff]|."),
    "iso2022_jp_ext": re.compile(rb"[!-~]{2}|.", re.DOTALL),
    "cp932": re.compile(rb"[\x81-\x9f\xe0-\xfc][\x80-\xff]|."),
    **dict.fromkeys(["gb18030", "cp949", "big5hkscs"], re.compile(rb"[\x81-\xfe][\x80-\xff]|.")),
}
_LOST = "\ufffd"
_STRAY_BYTES = 10  # which do not put a declared encoding in doubt


def codec_of(label: str) -> str | None:
    """Python's codec, or None if the name is unknown. Mail uses a few that browsers refuse."""
    encoding = webencodings.lookup(label)
    is_known = encoding and encoding.name not in ("replacement", "x-user-defined")
    try:
        return text_codec(
            _WIDER.get(encoding.name, encoding.codec_info.name) if is_known else label
        )
    except UserError:
        return None


def decoded(content: bytes, codec: str) -> str:
    """A bad character becomes U+FFFD, and costs none of its neighbours."""
    return content.decode(codec, __name__ if codec in _CHARACTERS else "replace")


def checked_text(content: bytes, declared: str | None, path: PathLike, reading: Reading) -> str:
    """Refuses it if more characters are bad than show the encoding to be right."""
    codec = declared or text_codec(reading.encoding)
    text = decoded(content, codec)
    lost = text.count(_LOST)
    bad = lost - content.count(_LOST.encode())
    if text.count("\0") > len(text) / 10:  # as in UTF-16, or in what is not text
        bad += text.count("\0")
    good = len(text) - len(text.encode("ascii", "ignore")) - lost
    if bad > good + (_STRAY_BYTES if declared else 0):
        line = re.split(f"[\0{_LOST}]", text, maxsplit=1)[0].count("\n") + 1
        raise Unreadable(
            f"{path}, line {line}: this is not {codec} text. Save it as UTF-8, or name its "
            f"encoding with {reading.encoding_option}, such as cp1252 or utf-16."
        )
    return text.lstrip("\ufeff").replace("\0", "")


def check_not_utf8(cells: Iterable[str], reading: Reading, path: PathLike) -> None:
    """Most encodings take any bytes, so reading UTF-8 as one of them garbles it with no error."""
    if text_codec(reading.encoding) == "utf-8":
        return
    text = " ".join(cells)
    with suppress(UnicodeError):
        if len(text.encode(reading.encoding).decode("utf-8")) < len(text):
            raise UserError(
                f"{path} is UTF-8, and would be garbled as {reading.encoding}. Name utf-8 with "
                f"{reading.encoding_option}."
            )


def _unusual_character(error: Any) -> tuple[str, int]:
    """Windows added characters, such as ① and €, and browsers read them."""
    found = _CHARACTERS[error.encoding].match(error.object, error.start)
    assert found
    code = found[0]
    with suppress(UnicodeError):
        if error.encoding in ("euc_jp", "iso2022_jp_ext") and len(code) == 2:
            return _as_shift_jis(code).decode("cp932"), found.end()
        if error.encoding == "big5hkscs":
            return code.decode("cp950"), found.end()
    return "€" if (error.encoding, code) == ("gb18030", b"\x80") else _LOST, found.end()


def _as_shift_jis(code: bytes) -> bytes:
    """The same row and cell of JIS X 0208."""
    row, cell = ((byte & 0x7F) - 0x21 for byte in code)
    if min(row, cell) < 0 or cell >= 94:
        raise UnicodeError
    lead, trail = divmod(row * 94 + cell, 188)
    return bytes([lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)])


codecs.register_error(__name__, _unusual_character)
