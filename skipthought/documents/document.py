"""The record that every reader yields, and the options that say how to read."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path
from typing import Any, Iterable, Mapping, NamedTuple, Sequence, Tuple

import numpy as np
from typing_extensions import Literal

from skipthought.base.errors import UserError

USUAL_FIELDS = ("url",)  # which an index keeps without being asked
PLAIN_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+(e[+-]?\d+)?")
Cells = Sequence[Tuple[str, Any]]  # a row as it was written: each column's name, and its value


class Unreadable(UserError):
    """A document that cannot be read. Among other files it is named and passed over."""


class NotATable(UserError):
    """The file does not have the layout or the fields that were asked for."""


class NoId(UserError):
    """A row lacks the field that was named as its id."""


class Header(NamedTuple):
    line: int  # its last, or 0 if the table has none
    delimiter: str
    keys: list[str]  # of its columns
    cells: list[str]  # as they are written
    is_spaced: bool = False  # whether a space follows each delimiter, as it does in prose
    height: int = 1  # in lines


class Shown(str):
    """A workbook's cell whose text would be misread. `value` is what it stands for."""

    value: Any

    def __new__(cls, text: str, value: Any = "") -> Shown:
        cell = super().__new__(cls, text)
        cell.value = value
        return cell


class Merged(str):
    """The text of a workbook's cell that starts in a row above."""


class Reading(NamedTuple):
    text_field: Sequence[str] = ("text",)
    id_field: str | None = None
    label_field: str | Sequence[str] | None = None  # several are each a label that holds 0 or 1
    format: str | None = None  # without one, each file's suffix chooses
    encoding: str = "utf-8"
    plain_format: str = "text"  # of a file that is named by itself, if its suffix says no more
    in_folders: frozenset[Path] = frozenset()  # named here, but found in a folder or by a glob
    header: Header | None = None  # without one, it is found by the text's fields
    label_separator: str | None = None
    # How the user sets these, for messages. The first is None if the fields' names are fixed.
    text_option: str | None = "--text-field"
    encoding_option: str = "--encoding"

    def without_labels(self) -> Reading:
        return self._replace(label_field=None)


class Block(NamedTuple):
    text: str
    kind: Literal["prose", "code", "heading"] = "prose"
    anchor: str | None = None  # of a heading: what follows # in a link to it


class Page(NamedTuple):
    """A file with a structure, as the reader of its format gives it."""

    blocks: list[Block]
    fields: dict[str, Any] = {}  # what it says of itself, such as its title
    usual_fields: Sequence[str] = USUAL_FIELDS


class Document(NamedTuple):
    """A whole file, or a row or a line of one, or a value from Python. It may be blank.

    A file of plain text is streamed. So read its `blocks`, its `text` or its `paragraphs` only
    once, and before the next document.
    """

    blocks: Iterable[Block]  # all of it, as it was written
    paragraphs: Iterable[str]  # its prose, for training
    id: str | None = None  # if it has one of its own
    title: str | None = None
    fields: dict[str, Any] = {}  # by `field_key`
    cells: Cells = ()  # of a row
    delimiter: str = ","  # between those cells, if they came from a .csv file
    labels: Sequence[str] | None = None  # None if unlabelled, and empty if it has none of them
    file: Path | None = None
    line: int | None = None  # where it starts; None if it is the whole file
    is_blank: bool = False  # known only of a row or a line
    lacks_text: bool = False  # whether it has no field of text at all
    is_split: bool = False  # whether its paragraphs are sentences
    usual_fields: Sequence[str] = USUAL_FIELDS

    @property
    def text(self) -> str:
        return "\n\n".join(block.text for block in self.blocks)

    @property
    def place(self) -> str:
        """Where the document came from, for a message."""
        return place_of(self.file, self.line or self.id)

    def cell(self, field: str) -> str:
        return text_in(self.fields, [field], self.place)


@lru_cache(maxsize=1024)
def field_key(name: str) -> str:
    return name.strip().casefold().replace("\n", " ")


def fields_of(cells: Cells) -> dict[str, Any]:
    """A column whose name is repeated, as Jira repeats Labels, gives a list of its values."""
    fields = {field_key(name): value for name, value in cells}
    if len(fields) == len(cells):
        return fields
    values: dict[str, list[Any]] = {}
    for name, value in cells:
        kept = values.setdefault(field_key(name), [])
        if not is_missing(value) and str(value).strip() and value not in kept:
            kept.append(value)
    for key, kept in values.items():
        if kept:
            fields[key] = kept if len(kept) > 1 else kept[0]
    return fields


def place_of(file: Path | None, position: object) -> str:
    return f"{file}, line {position}" if file else f"Item {position!r:.60}"


def text_in(fields: Mapping[str, Any], names: Sequence[str], place: str) -> str:
    """The texts of those fields, each as a paragraph."""
    parts = []
    for name in names:
        value = fields.get(field_key(name))
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, (dict, list)):
                raise UserError(f"{place}: {name!r} holds more than plain text.")
            if not is_missing(item):
                parts.append(str(item).strip())
    return "\n\n".join(filter(None, parts))


def is_missing(value: Any) -> bool:
    """Whether Python or pandas means by this value that there is none."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def one_line(text: str) -> str | None:
    """The start of a text on one line, for a title or a heading."""
    return (" ".join(text[:1000].split())[:300] or None) if text else None


def as_number(text: str) -> float | None:
    """The number that a text spells, with a decimal point or a decimal comma."""
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if np.isfinite(number) else None


def column_key(name: str) -> str:
    """For a column that is sought by its usual names: `Doc ID` and `doc_id` are the same."""
    return "".join(filter(str.isalnum, name.casefold()))
