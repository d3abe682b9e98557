"""A row of fields as a document, whether it came from a table or from Python."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping

from skipthought.base.errors import UserError
from skipthought.documents.document import (
    Block,
    Cells,
    Document,
    NoId,
    Reading,
    field_key,
    is_missing,
    one_line,
    place_of,
    text_in,
)
from skipthought.documents.labels import labels_in
from skipthought.text.paragraphs import paragraphs

_USUAL_ID_FIELDS = ("_id", "id")
_NOT_A_NUMBER = ("NaN", "nan", "<NA>")  # as programs write a missing value in a table


def row_document(
    fields: dict[str, Any],
    cells: Cells,
    reading: Reading,
    file: Path | None,
    position: Any,
    delimiter: str = ",",
) -> Document:
    """`position` is its line in the file or, without a file, its key."""
    place = place_of(file, position)
    text = text_in(fields, reading.text_field, place)
    name = id_in(fields, reading.id_field, place)
    if text and reading.id_field and name is None:
        raise NoId(f"{place}: there is no id under {reading.id_field!r}.")
    return Document(
        [Block(text)],
        paragraphs_of(text),
        id=name,
        title=title_in(fields),
        fields=fields,
        cells=cells,
        delimiter=delimiter,
        labels=labels_in(fields, reading, place),
        file=file,
        line=position if file else None,
        is_blank=not text,
        lacks_text=not text and fields.keys().isdisjoint(map(field_key, reading.text_field)),
    )


def with_ids(documents: Iterable[Document]) -> Iterator[Document]:
    """Without an id of its own, a file has its path and a row its number."""
    for number, document in enumerate(documents, 1):
        is_a_file = document.file and not document.line
        name = document.id or str(document.file if is_a_file else number)
        yield document._replace(id=name)


def id_in(fields: Mapping[str, Any], field: str | None, place: str) -> str | None:
    """The value of that field or, without one, of _id or id."""
    for name in [field] if field else _USUAL_ID_FIELDS:
        value = fields.get(field_key(name))
        if value is None:
            continue
        if isinstance(value, dict) and len(value) == 1 and next(iter(value)).startswith("$"):
            (value,) = value.values()  # MongoDB writes {"$oid": …} or {"$numberLong": …}
        if isinstance(value, (dict, list)) or is_missing(value) or value in _NOT_A_NUMBER:
            raise UserError(
                f"{place}: {name!r} holds {value!r:.60}, which cannot be an id. Give each row a "
                "text or a number there, or name another field."
            )
        if isinstance(value, float) and value.is_integer():  # pandas writes 3 as 3.0 beside gaps
            value = int(value)
        if str(value).strip():
            return str(value).strip()
    return None


def title_in(fields: Mapping[str, Any]) -> str | None:
    title = fields.get("title")
    return None if is_missing(title) else one_line(str(title))


def paragraphs_of(text: str) -> Iterator[str]:
    yield from paragraphs(text.splitlines())  # only if they are asked for
