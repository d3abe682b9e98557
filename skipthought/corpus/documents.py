"""The corpus formats, each read as a stream of documents."""

from __future__ import annotations

import itertools
from collections import Counter
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

from skipthought.config.schema import DataConfig
from skipthought.corpus.sources import GIVEN_TEXTS, lee_corpus
from skipthought.files.markdown import prose_lines
from skipthought.files.reading import read_line_pairs, read_lines
from skipthought.files.records import (
    Fields,
    NotATable,
    format_by_suffix,
    read_records,
    record_id,
    text_of,
)
from skipthought.system.console import counted, log
from skipthought.system.errors import UserError
from skipthought.system.schemas import as_list
from skipthought.text.paragraphs import paragraphs

FORMATS = ("text", "markdown", "documents", "jsonl", "csv", "sentences")
_MARKDOWN_SUFFIXES = {".md", ".markdown", ".mdx"}


class Document(NamedTuple):
    file: Path
    line: int | None  # where it starts; None if it is the whole file
    parts: Iterable[str]  # paragraphs, or sentences; they must be read before the next document
    is_split: bool = False  # whether the parts are sentences
    id: str | None = None  # from a field of its row
    row: dict[str, Any] = {}  # by `field_key`


class DocumentReader:
    def __init__(self, format: str | None, fields: Fields, id_field: str | None = None) -> None:
        """Without `format`, each file's suffix chooses."""
        self._format, self._fields, self._id_field = format, fields, id_field
        self.rows_without_text = 0

    def read(self, files: Sequence[Path]) -> Iterator[Document]:
        chosen = Counter(map(self._format_of, files))
        if self._format is None and set(chosen) & {"csv", "jsonl", "markdown"}:
            choices = (f"{counted(count, 'file')} as {name}" for name, count in chosen.items())
            log.info(f"Reading {' and '.join(choices)}, by the suffix")
        for file in files:
            documents = self._read(file)
            try:
                first = list(itertools.islice(documents, 1))
            except NotATable as error:
                if self._format or not set(chosen) & {"text", "markdown"}:
                    raise
                # Beside prose, a table without the field is more likely a list of the files.
                log.warning(f"passed over a table among the text files. {error}")
                continue
            yield from itertools.chain(first, documents)

    def _format_of(self, file: Path) -> str:
        if file == lee_corpus():
            return "documents"
        if file.name.startswith(GIVEN_TEXTS):
            return "jsonl"
        is_markdown = _MARKDOWN_SUFFIXES & {suffix.lower() for suffix in file.suffixes[-2:]}
        return self._format or format_by_suffix(file) or ("markdown" if is_markdown else "text")

    def _read(self, file: Path) -> Iterator[Document]:
        format, fields = self._format_of(file), self._fields
        if file == lee_corpus() or file.name.startswith(GIVEN_TEXTS):
            fields = Fields(["text"], fields.option)
        if ".jsonl" in file.suffixes and format != "jsonl":
            raise UserError(f"{file} is JSONL, but the format is {format}. Set data.format=jsonl.")
        if format in ("csv", "jsonl"):
            yield from self._rows(file, format, fields)
            return
        lines = read_lines(file, fields.encoding, fields.encoding_option)
        if format == "text":
            yield Document(file, None, paragraphs(lines))
        elif format == "markdown":
            yield Document(file, None, paragraphs(prose_lines(file, lines)))
        elif format == "documents":
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield Document(file, number, paragraphs([line]))
        else:
            numbered = enumerate(map(str.strip, lines), 1)
            for has_text, stretch in itertools.groupby(numbered, lambda line: bool(line[1])):
                if has_text:
                    number, first = next(stretch)
                    rest = (line for _, line in stretch)
                    yield Document(file, number, itertools.chain([first], rest), True)

    def _rows(self, file: Path, format: str, fields: Fields) -> Iterator[Document]:
        for record in read_records(file, fields, format):
            text, own_id = text_of(file, record, fields), record_id(file, record, self._id_field)
            if not text:
                self.rows_without_text += 1
            elif self._id_field and own_id is None:
                raise UserError(
                    f"{file}, line {record[0]}: there is no id under {self._id_field!r}."
                )
            else:
                yield Document(
                    file, record[0], paragraphs(text.splitlines()), id=own_id, row=record[1]
                )


def corpus_reader(data: DataConfig) -> DocumentReader:
    fields = Fields(as_list(data.text_field), "data.text_field", data.encoding, "data.encoding")
    return DocumentReader(data.format, fields, data.id_field)


def read_side(files: Sequence[Path], encoding: str, side: int) -> Iterator[str]:
    """The sources (0) or the targets (1). A pair with a blank side is left out."""
    return (pair[side] for pair in _line_pairs(files, encoding) if all(map(str.strip, pair)))


def count_blank_pairs(files: Sequence[Path], encoding: str, key: str) -> int:
    """Also finds unequal or empty files, long before tokenising would."""
    whole = Counter(all(map(str.strip, pair)) for pair in _line_pairs(files, encoding))
    if whole[True] < 2:
        raise UserError(
            f"{key}: found {counted(whole[True], 'pair')} with text on both sides, and "
            f"{whole[False]:,} without. At least 2 are needed."
        )
    return whole[False]


def _line_pairs(files: Sequence[Path], encoding: str) -> Iterator[tuple[str, str]]:
    return read_line_pairs(files[0], files[1], encoding, "data.encoding")
