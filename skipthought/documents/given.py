"""Documents that are given in Python: lists, columns, mappings and data frames."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping

from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike
from skipthought.base.schemas import as_list
from skipthought.base.writing import atomic_file
from skipthought.documents.document import (
    Block,
    Document,
    Reading,
    field_key,
    fields_of,
    is_missing,
    place_of,
)
from skipthought.documents.files import GIVEN_TEXTS, LEE
from skipthought.documents.labels import is_list
from skipthought.documents.tables import check_fields, id_in, paragraphs_of, row_document

_ENDED: Any = object()


def are_texts(value: Any) -> bool:
    """Whether a corpus is given as texts. Only a list may hold paths instead."""
    if isinstance(value, (str, bytes, Mapping)) or not isinstance(value, Iterable):
        return False
    return not isinstance(value, (list, tuple, set, frozenset)) or not are_paths(value)


def are_paths(items: Iterable[Any]) -> bool:
    """Paths are known by their type. A string is always a text, as anyone may have typed it."""
    return all(isinstance(item, os.PathLike) or _is_built_in(item) for item in items)


def as_path(argument: str) -> PathLike:
    """The path for a string of the command line or of a setting, which is never a text."""
    return argument if _is_built_in(argument) else Path(argument)


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "itertuples")


def check_aligned(texts: Any, labels: Any) -> None:
    if hasattr(texts, "iloc") and hasattr(labels, "iloc") and not texts.index.equals(labels.index):
        raise UserError("The texts and the labels have different indexes. Align them first.")


def given_rows(given: Any, reading: Reading) -> Iterator[Document]:
    """Documents with the ids of a file's rows. An index that only counts them gives them none."""
    documents = given_documents(given, reading)
    if not hasattr(given, "iloc") or _has_own_index(given):
        return documents
    return (row._replace(id=id_in(row.fields, reading.id_field, row.place)) for row in documents)


def given_documents(given: Any, reading: Reading) -> Iterator[Document]:
    """Each value is a text or a row. Its key is its id, unless a data frame has a column of ids."""
    if is_frame(given):
        check_fields(
            "The table",
            reading._replace(text_option=None),
            list(map(str, given.columns)),
            "columns",
        )
        for key, *cells in given.itertuples(name=None):
            values = (None if is_missing(cell) else cell for cell in cells)
            document = _row(zip(given.columns, values), reading, key)
            yield document._replace(id=document.id or str(key))
    elif getattr(given, "ndim", 1) > 1:
        raise UserError("Give one column of texts, or a data frame whose columns have names.")
    elif hasattr(given, "items"):  # a mapping, or a pandas column with its index
        for key, value in given.items():
            yield _document(key, value, reading)._replace(id=str(key))
    else:
        if isinstance(given, (list, tuple)) and given and all(map(_names_a_file, given)):
            log.warning(
                f"the strings of a list are read as texts, such as {given[0]!r:.80}. To read "
                "files, give Path objects."
            )
        yield from (_document(index, each, reading) for index, each in enumerate(given))


def checked_texts(given: Any, reading: Reading | None = None) -> Iterator[str]:
    """The texts of one string, any iterable of them, a mapping or a data frame."""
    if hasattr(given, "items") or getattr(given, "ndim", 1) > 1:
        reading = (reading or Reading()).without_labels()
        yield from (document.text for document in given_documents(given, reading))
        return
    for index, text in enumerate([given] if isinstance(given, str) else given):
        if not isinstance(text, str):
            raise _not_a_string(index, text)
        yield text


def save_texts(given: Any, labels: Any, reading: Reading, folder: Path) -> Path:
    """Writes a row for each document, to a file that is named after its content."""
    digest = hashlib.sha256()
    file = folder / GIVEN_TEXTS
    with atomic_file(file) as stream:
        for row in _rows(given, labels, reading):
            line = json.dumps(row, default=str).encode() + b"\n"
            stream.write(line)
            digest.update(line)
    named = file.with_name(f"{GIVEN_TEXTS}{digest.hexdigest()[:12]}.jsonl")
    file.rename(named)
    return named


def _rows(given: Any, labels: Any, reading: Reading) -> Iterator[dict[str, Any]]:
    if getattr(labels, "ndim", 1) > 1 or isinstance(labels, (str, Mapping)):
        raise UserError("labels should be one column, with a label or None for each text.")
    check_aligned(given, labels)
    documents = (given_rows if reading.label_field else given_documents)(given, reading)
    pairs = itertools.zip_longest(documents, () if labels is None else labels, fillvalue=_ENDED)
    for index, (document, label) in enumerate(pairs):
        if labels is not None and (document is _ENDED or label is _ENDED):
            shorter = "texts" if document is _ENDED else "labels"
            raise UserError(
                f"There are only {index:,} {shorter}. Give a label or None for each text."
            )
        row: dict[str, Any] = {"text": None if document.lacks_text else document.text}
        if document.id is not None and (labels is not None or is_frame(given)):
            row[reading.id_field or "id"] = document.id
        if labels is not None:
            row["label"] = _as_json(label)
        elif reading.label_field:
            keys = map(field_key, as_list(reading.label_field))
            row.update(
                (key, _as_json(document.fields[key])) for key in keys if key in document.fields
            )
        yield row


def _as_json(label: Any) -> Any:
    if is_list(label):
        return sorted(map(str, label))
    if isinstance(label, dict):
        return label
    return None if is_missing(label) else str(label)


def _has_own_index(given: Any) -> bool:
    return list(given.index) != list(range(len(given)))


def _document(key: Any, value: Any, reading: Reading) -> Document:
    if isinstance(value, Mapping):
        document = _row(value.items(), reading, key)
        if document.lacks_text:
            raise UserError(f"{place_of(None, key)} has no {reading.text_field[0]!r}.")
        return document
    if is_missing(value):
        return Document([], [], is_blank=True, lacks_text=True)
    if not isinstance(value, str):
        raise _not_a_string(key, value)
    return Document([Block(value)], paragraphs_of(value), is_blank=not value.strip())


def _row(pairs: Iterable[tuple[Any, Any]], reading: Reading, key: Any) -> Document:
    cells = [(str(name), value) for name, value in pairs]
    return row_document(fields_of(cells), cells, reading, None, key)


def _not_a_string(key: Any, value: Any) -> UserError:
    advice = " To read files, give a list of only Paths." if isinstance(value, os.PathLike) else ""
    return UserError(f"{place_of(None, key)} is {value!r:.60}, where a string is needed.{advice}")


def _is_built_in(item: Any) -> bool:
    return isinstance(item, str) and item == LEE


def _names_a_file(item: Any) -> bool:
    return isinstance(item, str) and "\0" not in item and os.path.exists(item[:1000])
