"""The documents to index, with their ids and fields: from Python, or from files in any format."""

from __future__ import annotations

import itertools
import json
import os
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping, NamedTuple, Sequence, Union

from skipthought.config.schema import FORMATS
from skipthought.corpus.documents import Document, DocumentReader
from skipthought.corpus.given_texts import are_paths, is_missing
from skipthought.corpus.sources import LEE, FileFinder
from skipthought.files.formats import TABLES, format_by_suffix
from skipthought.files.pages import USUAL_FIELDS, Block
from skipthought.files.reading import PathLike, text_codec
from skipthought.files.records import Fields, field_key, text_of
from skipthought.retrieval.file_ids import FileIds, source_of, storable
from skipthought.retrieval.passages import (
    LEAST_PASSAGE_SIZE,
    MOST_PASSAGE_SIZE,
    PASSAGE_SIZE,
    one_line,
    sections_of,
)
from skipthought.storage.index_blocks import Entry
from skipthought.system.console import counted, log
from skipthought.system.errors import UserError, check_choice
from skipthought.system.schemas import as_list

Documents = Union[Mapping[Any, Any], PathLike, Iterable[PathLike]]
MAX_FIELD_CHARACTERS = 100_000
_MANY_LINES = 20


class Reading(NamedTuple):
    """How documents are read. An index remembers it."""

    text_field: str | Iterable[str] = "text"
    id_field: str | None = None
    format: str | None = None
    encoding: str = "utf-8"
    fields: str | Iterable[str] | None = None
    passage_size: int = PASSAGE_SIZE

    def checked(self) -> Reading:
        check_choice("format", self.format or "text", FORMATS)
        size = self.passage_size
        if not isinstance(size, int) or not LEAST_PASSAGE_SIZE <= size <= MOST_PASSAGE_SIZE:
            raise UserError(
                f"The passage size cannot be {size!r}. Give a number of characters from "
                f"{LEAST_PASSAGE_SIZE} to {MOST_PASSAGE_SIZE:,}."
            )
        fields = None if self.fields is None else list(map(field_key, as_list(self.fields)))
        texts, encoding = list(as_list(self.text_field)), text_codec(self.encoding)
        return self._replace(text_field=texts, encoding=encoding, fields=fields)


class DocumentSource:
    """Files are found at once, and read as they are needed. It yields empty documents too."""

    def __init__(
        self, documents: Documents, reading: Reading, file_ids: FileIds | None = None
    ) -> None:
        self.reading = reading = reading.checked()
        self._fields = Fields(list(reading.text_field), "--text-field", reading.encoding)
        self._kept = [name for name in reading.fields or () if name != "title"]
        self._reader = DocumentReader(reading.format, self._fields, reading.id_field, True)
        self._rows: Iterable[tuple[Any, Any]] = ()
        self._names: dict[Path, str] = {}
        self._are_numbered = False
        self._passed_over: dict[Path, str] = {}
        self.fields_met: set[str] = set()
        if getattr(documents, "ndim", 1) > 1:
            raise UserError("Give one column of texts, or table.to_dict('index'), not a table.")
        if hasattr(documents, "items"):  # a mapping, or a pandas column with its index
            self._rows = documents.items()
            return
        given = [documents] if isinstance(documents, (str, os.PathLike)) else list(documents)
        if not are_paths(given):
            self._rows, self._are_numbered = enumerate(given, 1), True
            return
        file_ids, seen = file_ids or FileIds(), set()
        for path in map(os.path.expanduser, given):
            finder = FileFinder("documents", reading.encoding)
            files = finder.find([path])
            self._passed_over.update(file_ids.name(path, finder.unreadable))
            for file, name in (
                {files[0]: LEE} if path == LEE else file_ids.name(path, files)
            ).items():
                resolved = file.resolve()
                if resolved not in seen:
                    seen.add(resolved)
                    self._names[file] = name

    def __iter__(self) -> Iterator[Entry]:
        yield from itertools.starmap(self._given, self._rows)
        yield from map(self._read, self._reader.read(list(self._names)))
        if self._reader.rows_without_text:
            log.info(f"Left out {counted(self._reader.rows_without_text, 'row')} without text")

    @property
    def unreadable(self) -> dict[Path, str]:
        """The files and folders that were passed over, each with its id."""
        return {
            **self._passed_over,
            **{file: self._names[file] for file in self._reader.unreadable},
        }

    def holds_rows(self, file: Path) -> bool:
        return (self.reading.format or format_by_suffix(file)) in (
            *TABLES,
            "documents",
            "sentences",
        )

    def _given(self, key: Any, value: Any) -> Entry:
        name, row = storable(str(key)), {}
        if isinstance(value, Mapping):
            row = {field_key(str(field)): item for field, item in value.items()}
            if not any(field_key(field) in row for field in self._fields.texts):
                raise UserError(f"The document {key!r:.60} has no {self._fields.texts[0]!r}.")
            value = text_of(f"The document {key!r:.60}", (1, row), self._fields)
        if not isinstance(value, str):
            raise UserError(f"The document {key!r:.60} is {value!r:.60}, where a string is needed.")
        entry = self._entry(name, [Block(value)], row)
        return entry._replace(place=f"item:{name}") if self._are_numbered else entry

    def _read(self, document: Document) -> Entry:
        blocks = list(document.blocks)
        if document.id is not None:
            entry = self._entry(storable(document.id), blocks, document.row)
            if any(field_key(field) in document.row for field in self._fields.texts):
                return entry
            return entry._replace(lacks_text_at=f"{document.file}, line {document.line}")
        file = self._names[document.file]
        if document.line is None:
            entry = self._entry(file, blocks, document.row, document.usual_fields)
            is_plain = not self.reading.format and not document.row and len(blocks) == 1
            if is_plain and len(self._names) == 1 and blocks[0].text.count("\n") > _MANY_LINES:
                log.info(f"{file} is one document. For one a line, give --format documents")
            headings = (block.text for block in blocks if block.kind == "heading")
            title = entry.title or one_line(next(headings, ""))
            return entry._replace(title=title, source=source_of(document.file))
        place = f"{file}:{document.line}"
        name = place if len(self._names) > 1 else str(document.line)
        return self._entry(name, blocks, document.row)._replace(place=place)

    def _entry(
        self,
        name: str,
        blocks: list[Block],
        row: dict[str, Any],
        usual: Sequence[str] = USUAL_FIELDS,
    ) -> Entry:
        self.fields_met.update(row)
        fields = {}
        for field in [*self._kept, *usual]:
            value = _plain(row[field], field, name) if field in row else None
            if value is not None:
                fields[field] = value
        title = _plain(row["title"], "title", name) if "title" in row else None
        return Entry(
            name, sections_of(blocks), None if title is None else one_line(str(title)), fields
        )


def _plain(value: Any, field: str, document: str) -> Any:
    """As JSON can hold it. It is None if the value is missing."""
    if isinstance(value, int):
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
