"""The documents to index, with their ids: from a mapping, or from files in any corpus format."""

from __future__ import annotations

import glob
import os
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping, NamedTuple, Sequence, Union

from skipthought.corpus.documents import FORMATS, DocumentReader
from skipthought.corpus.sources import find_files
from skipthought.files.reading import PathLike, text_codec
from skipthought.files.records import Fields
from skipthought.system.console import counted, log
from skipthought.system.errors import UserError, check_choice
from skipthought.system.schemas import as_list

Documents = Union[Mapping[Any, str], PathLike, Iterable[PathLike]]


class Identified(NamedTuple):
    id: str
    text: str
    place: str | None = None  # FILE:LINE, if the id was made up from a line number


def identified(
    documents: Documents,
    text_field: str | Iterable[str] = "text",
    id_field: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    optional: Sequence[str] = (),
) -> Iterator[Identified]:
    """Each document's id and text. Files are found at once, and read as they are needed."""
    if hasattr(documents, "items"):  # a mapping, or a pandas column with its index
        return (_checked(key, text) for key, text in documents.items())
    check_choice("format", format or "text", FORMATS)
    given = [documents] if isinstance(documents, (str, os.PathLike)) else list(documents)
    paths = [os.path.expanduser(path) for path in given]
    names = {
        file: _name_of(file, path)
        for path in paths
        for file in find_files([path], "documents", text_codec(encoding))
    }
    fields = Fields(list(as_list(text_field)), "--text-field", encoding, optional=optional)
    return _from_files(names, DocumentReader(format, fields, id_field))


def _from_files(names: dict[Path, str], reader: DocumentReader) -> Iterator[Identified]:
    for document in reader.read(list(names)):
        key, file, place = document.id, names[document.file], None
        if key is None and document.line is None:
            key = file
        elif key is None:
            place = storable(f"{file}:{document.line}")
            key = place if len(names) > 1 else str(document.line)
        text = (" " if document.is_split else "\n\n").join(document.parts)
        yield _checked(key, text)._replace(place=place)
    if reader.rows_without_text:
        log.info(f"Left out {counted(reader.rows_without_text, 'row')} without text")


def _name_of(file: Path, given: str) -> str:
    """A file's path inside the folder that was given, or else its path as it was given."""
    if os.path.isdir(given):
        return file.relative_to(given).as_posix()
    is_pattern = not os.path.exists(given) and glob.has_magic(given)
    return (file if is_pattern else Path(given)).as_posix()


def _checked(key: Any, text: Any) -> Identified:
    if not isinstance(text, str):
        raise UserError(f"The document {key!r:.60} is {text!r:.60}, where a string is needed.")
    return Identified(storable(str(key)), storable(text))


def storable(text: str) -> str:
    """SQLite takes only what UTF-8 can spell, which leaves out half of a surrogate pair."""
    return text.encode("utf-8", "replace").decode()
