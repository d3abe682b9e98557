"""What a document with a structure is read as: a title, and blocks of text."""

from __future__ import annotations

from typing import Any, Iterable, NamedTuple, Sequence

from typing_extensions import Literal

from skipthought.files.reading import PathLike, open_bytes, read_lines, within_limit
from skipthought.system.errors import UserError

MAX_PAGE_CHARACTERS = 20_000_000
USUAL_FIELDS = ("url",)  # which an index keeps without being asked


class Unreadable(UserError):
    """A document that cannot be read. Among other files it is named and passed over."""


class Block(NamedTuple):
    text: str
    kind: Literal["prose", "code", "heading"] = "prose"
    anchor: str | None = None  # of a heading: what follows # in a link to it


class Page(NamedTuple):
    blocks: Iterable[Block]
    fields: dict[str, Any] = {}  # what it says of itself, such as its title
    usual_fields: Sequence[str] = USUAL_FIELDS


def whole_text(path: PathLike, encoding: str, option: str) -> str:
    refusal = (
        f"{path} is over the limit of {MAX_PAGE_CHARACTERS:,} characters for its format. Split "
        "it, or set the format to text."
    )
    return "\n".join(within_limit(read_lines(path, encoding, option), MAX_PAGE_CHARACTERS, refusal))


def whole_bytes(path: PathLike, limit: int) -> bytes:
    with open_bytes(path) as stream:
        content = stream.read(limit + 1)
    if len(content) > limit:
        raise Unreadable(f"{path} is over the limit of {limit:,} bytes for its format. Split it.")
    return content
