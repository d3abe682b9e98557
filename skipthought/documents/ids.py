"""The ids by which an index, a search task and `data.queries` all know a document."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple

from skipthought.documents.document import Document
from skipthought.documents.files import LEE
from skipthought.documents.reading import Documents


class IdentifiedText(NamedTuple):
    id: str
    text: str  # which may be empty
    title: str | None


def identified_texts(documents: Documents) -> Iterator[IdentifiedText]:
    file_ids = {file: file_id(file, given) for file, given in documents.files.items()}
    for number, document in enumerate(documents, 1):
        if document.id is not None or not document.is_blank:
            name, _ = document_id(document, number, file_ids)
            blocks = (block.text.rstrip().lstrip("\n") for block in document.blocks)
            yield IdentifiedText(name, "\n\n".join(filter(None, blocks)).strip(), document.title)


def file_id(file: Path, given: str) -> str:
    """`given` is the path, folder or glob that led to the file."""
    path = file.relative_to(given) if os.path.isdir(given) else file
    return LEE if given == LEE else storable(path.as_posix())


def document_id(
    document: Document, number: int, file_ids: Mapping[Path, str]
) -> tuple[str, str | None]:
    """The id and, if that is made up from a line's or an item's number, its place as FILE:LINE."""
    if document.id is not None:
        return storable(document.id), None
    if not document.file:
        return str(number), f"item:{number}"
    if document.line is None:
        return file_ids[document.file], None
    place = f"{file_ids[document.file]}:{document.line}"
    return place if len(file_ids) > 1 else str(document.line), place


def storable(text: str) -> str:
    """SQLite takes only what UTF-8 can spell, which leaves out half of a surrogate pair."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def behind_headings(text: str, *headings: str | None) -> str:
    """A text is searched behind its title and its heading, unless it starts with them."""
    start = " ".join(text[:1000].split()) if any(headings) else ""
    missing = [each for each in dict.fromkeys(headings) if each and not start.startswith(each)]
    return "\n\n".join([*missing, text.strip()])
