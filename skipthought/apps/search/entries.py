"""Documents as an index holds them: each with an id, its sections, and the fields to keep."""

from __future__ import annotations

import itertools
import json
from dataclasses import replace
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

from skipthought.apps.search.blocks import Entry
from skipthought.apps.search.excluding import leave_out
from skipthought.apps.search.file_ids import FileIds, _digest
from skipthought.apps.search.passages import (
    LEAST_PASSAGE_SIZE,
    MOST_PASSAGE_SIZE,
    PASSAGE_SIZE,
    sections_of,
)
from skipthought.apps.search.store import IndexStore
from skipthought.base.console import counted, log
from skipthought.base.errors import UserError, check_choice
from skipthought.base.reading import text_codec
from skipthought.base.schemas import as_list
from skipthought.documents.document import Document, Reading, field_key, is_missing
from skipthought.documents.files import FORMATS, TABLES
from skipthought.documents.ids import document_id
from skipthought.documents.reading import Documents, read

MAX_FIELD_CHARACTERS = 100_000
_MANY_LINES = 20
_ROWS_TO_SEE_FIELDS = 100


class IndexOptions(NamedTuple):
    """How documents are read and cut. An index remembers them."""

    text_field: str | Iterable[str] = "text"
    id_field: str | None = None
    format: str | None = None
    encoding: str = "utf-8"
    fields: str | Iterable[str] | None = None
    passage_size: int = PASSAGE_SIZE
    exclude: str | Iterable[str] = ()

    def checked(self) -> IndexOptions:
        check_choice("format", self.format or "text", FORMATS)
        size = self.passage_size
        if not isinstance(size, int) or not LEAST_PASSAGE_SIZE <= size <= MOST_PASSAGE_SIZE:
            raise UserError(
                f"The passage size cannot be {size!r}. Give a number of characters from "
                f"{LEAST_PASSAGE_SIZE} to {MOST_PASSAGE_SIZE:,}."
            )
        fields = None if self.fields is None else list(map(field_key, as_list(self.fields)))
        texts = list(as_list(self.text_field))
        encoding = text_codec(self.encoding)
        exclude = list(dict.fromkeys(filter(None, map(str, as_list(self.exclude)))))
        return self._replace(text_field=texts, encoding=encoding, fields=fields, exclude=exclude)

    def entries(self, documents: Any, store: IndexStore, trained: Sequence[str] = ()) -> Entries:
        """`trained` has a model's fields of text, which take the place of the default one."""
        reading = Reading(list(self.text_field), self.id_field, None, self.format, self.encoding)
        found = read(documents, reading)
        if self.exclude:
            leave_out(found, list(self.exclude), FileIds(store))
        if trained and trained != reading.text_field and _goes_by_fields(found, trained):
            found.reading = reading._replace(text_field=trained)
        return Entries(found, list(self.fields or ()), store)


class Entries:
    """It yields a blank document too, if that has an id, because it then replaces another."""

    def __init__(self, documents: Documents, fields: Sequence[str], store: IndexStore) -> None:
        self._documents = documents
        self._kept = [name for name in fields if name != "title"]
        self._file_ids = FileIds(store)
        self._names = self._file_ids.name_files(documents.files)
        self.text_field = documents.reading.text_field
        self.has_files = bool(documents.files)
        self.fields_met: set[str] = set()

    def __iter__(self) -> Iterator[Entry]:
        blank = 0
        for number, document in enumerate(self._documents, 1):
            if document.is_blank and document.id is None:
                blank += 1
            else:
                yield self._entry(document, number)
        if blank:
            log.info(f"Left out {counted(blank, 'row')} without text")

    def unreadable(self) -> Iterator[tuple[Path, str, bool]]:
        """Each file or folder that was passed over, its id, and whether it may hold rows."""
        for path, name in self._file_ids.name_files(self._documents.unreadable).items():
            has_rows = self._documents.format_of(path) in (*TABLES, "documents", "sentences")
            yield path, name, has_rows or path.is_dir()

    def _entry(self, document: Document, number: int) -> Entry:
        name, place = document_id(document, number, self._names)
        is_a_whole_file = document.id is None and not place
        source = _digest(document.file.resolve()) if document.file and is_a_whole_file else None
        self.fields_met.update(document.fields)
        fields = {}
        for field in [*self._kept, *document.usual_fields]:
            value = _json_value(document.fields.get(field), field, name)
            if value is not None:
                fields[field] = value
        blocks = list(document.blocks)
        is_one_plain_file = source and len(self._names) == len(blocks) == 1 and not document.fields
        if is_one_plain_file and blocks[0].text.count("\n") > _MANY_LINES:
            log.info(f"{name} is one document. For one a line, give --format documents")
        lacks_text_at = document.place if document.lacks_text else None
        return Entry(
            name, sections_of(blocks), document.title, fields, source, place, lacks_text_at
        )


def _goes_by_fields(documents: Documents, trained: Sequence[str]) -> bool:
    """It does unless it has no rows, or they lack one of those fields and have the default one."""
    tables = {
        file: at for file, at in documents.files.items() if documents.format_of(file) in TABLES
    }
    if not all(file.is_file() for file in tables):  # a pipe can be read only once
        return True
    # One file at a time, since a failure among several would be reported here and again later.
    first = dict(itertools.islice(tables.items(), 1))
    sample = replace(documents, files=first, unreadable={}, is_logged=False)
    try:
        names = {
            name for row in itertools.islice(sample, _ROWS_TO_SEE_FIELDS) for name in row.fields
        }
    except UserError:
        return True
    lacks_one = not names.issuperset(map(field_key, trained))
    return bool(names) and not (lacks_one and "text" in names)


def _json_value(value: Any, field: str, document: str) -> Any:
    """As JSON can hold it. It is None if the value is missing."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        plain = value.strip() or None
    elif is_missing(value):
        return None
    else:
        spelt = json.dumps(value, default=lambda each: getattr(each, "tolist", each.__str__)())
        plain = json.loads(spelt, parse_constant=lambda _: None)
    if len(str(plain)) > MAX_FIELD_CHARACTERS:
        raise UserError(
            f"The field {field!r} of the document {document[:60]!r} is over the limit of "
            f"{MAX_FIELD_CHARACTERS:,} characters."
        )
    return plain
