"""The corpus formats, each read as a stream of documents."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

from skipthought.config.schema import DataConfig
from skipthought.corpus.sources import GIVEN_TEXTS, lee_corpus
from skipthought.files.formats import TABLES, format_by_suffix
from skipthought.files.markdown import markdown_page
from skipthought.files.office import read_email, read_pdf, read_word
from skipthought.files.pages import USUAL_FIELDS, Block, Page, Unreadable, whole_text
from skipthought.files.reading import read_line_pairs, read_lines
from skipthought.files.records import Fields, NotATable, read_records, record_id, text_of
from skipthought.files.web_pages import read_html
from skipthought.system.console import counted, listed, log
from skipthought.system.errors import UserError
from skipthought.system.schemas import as_list
from skipthought.text.paragraphs import paragraphs

# Training leaves addresses out of pages, as it does code.
_ADDRESS = re.compile(r"\b(?:https?://|www\.)[!-~]*[\w/]", re.ASCII)


class NoId(UserError):
    """A row lacks the field that was named as its id."""


class Document(NamedTuple):
    """Its `parts` or its `blocks` may be read, once, and before the next document."""

    file: Path
    line: int | None  # where it starts; None if it is the whole file
    parts: Iterable[str]  # for training: paragraphs of prose, or sentences
    blocks: Iterable[Block]  # for an index: all of it, as it was written
    is_split: bool = False  # whether the parts are sentences
    id: str | None = None  # from a field of its row
    row: dict[str, Any] = {}  # its fields, by `field_key`
    usual_fields: Sequence[str] = USUAL_FIELDS


class DocumentReader:
    def __init__(
        self,
        format: str | None,
        fields: Fields,
        id_field: str | None = None,
        with_blank_rows: bool = False,
    ) -> None:
        """Without `format`, each file's suffix chooses."""
        self._format, self._fields, self._id_field = format, fields, id_field
        self._with_blank_rows = with_blank_rows
        self.rows_without_text = 0
        self.unreadable: list[Path] = []

    def read(self, files: Sequence[Path], is_logged: bool = True) -> Iterator[Document]:
        chosen = Counter(map(self._format_of, files))
        if is_logged and self._format is None and set(chosen) - {"text", "documents"}:
            choices = (f"{counted(count, 'file')} as {name}" for name, count in chosen.items())
            log.info(f"Reading {' and '.join(choices)}, by the suffix")
        reasons: dict[str, list[str]] = {}
        for file in files:
            documents = self._read(file)
            try:
                first = list(itertools.islice(documents, 1))
            except NotATable as error:
                if self._format or set(chosen) <= set(TABLES):
                    raise
                # Beside prose, a table without the field is more likely a list of the files.
                log.warning(f"passed over a table among the text files. {error}")
                self.unreadable.append(file)
            except Unreadable as error:
                self.unreadable.append(file)
                reasons.setdefault(str(error), []).append(file.name)
            else:
                yield from itertools.chain(first, documents)
        if reasons and len(self.unreadable) == len(files):
            raise Unreadable(" ".join(itertools.islice(reasons, 5)))
        for reason, names in reasons.items():
            log.warning(f"passed over {listed(names)}. {reason}")

    def _format_of(self, file: Path) -> str:
        if file == lee_corpus():
            return "documents"
        if file.name.startswith(GIVEN_TEXTS):
            return "jsonl"
        return self._format or format_by_suffix(file) or "text"

    def _read(self, file: Path) -> Iterator[Document]:
        format, fields = self._format_of(file), self._fields
        if file == lee_corpus() or file.name.startswith(GIVEN_TEXTS):
            fields = Fields(["text"], fields.option)
        if ".jsonl" in file.suffixes and format_by_suffix(file) == "jsonl" and format != "jsonl":
            raise UserError(f"{file} is JSONL, but the format is {format}. Set data.format=jsonl.")
        lines = read_lines(file, fields.encoding, fields.encoding_option)
        if format in TABLES:
            yield from self._rows(file, format, fields)
        elif format == "text":
            yield Document(file, None, paragraphs(lines), _as_written(lines))
        elif format == "documents":
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield Document(file, number, paragraphs([line]), [Block(line)])
        elif format == "sentences":
            numbered = enumerate(map(str.strip, lines), 1)
            for has_text, stretch in itertools.groupby(numbered, lambda line: bool(line[1])):
                if has_text:
                    number, first = next(stretch)
                    own = itertools.chain([first], (line for _, line in stretch))
                    yield Document(file, number, own, _as_written(own, " "), is_split=True)
        else:
            page = _page(file, format, fields)
            yield Document(
                file,
                None,
                prose_of(page),
                page.blocks,
                row=page.fields,
                usual_fields=page.usual_fields,
            )

    def _rows(self, file: Path, format: str, fields: Fields) -> Iterator[Document]:
        for record in read_records(file, fields, format):
            text, own_id = text_of(file, record, fields), record_id(file, record, self._id_field)
            if not text and not (own_id and self._with_blank_rows):
                self.rows_without_text += 1
            elif self._id_field and own_id is None:
                raise NoId(f"{file}, line {record[0]}: there is no id under {self._id_field!r}.")
            else:
                parts, blocks = _paragraphs_of(text), [Block(text)]
                yield Document(file, record[0], parts, blocks, False, own_id, record[1])


def prose_of(page: Page) -> Iterator[str]:
    prose = (_ADDRESS.sub("", block.text) for block in page.blocks if block.kind != "code")
    return paragraphs(line for text in prose for line in [*text.split("\n"), ""])


def _page(file: Path, format: str, fields: Fields) -> Page:
    if format == "pdf":
        return read_pdf(file)
    if format == "docx":
        return read_word(file)
    if format == "email":
        return read_email(file, fields.encoding)
    if format == "html":
        return read_html(file, fields.encoding, fields.encoding_option)
    return markdown_page(file, whole_text(file, fields.encoding, fields.encoding_option))


def _paragraphs_of(text: str) -> Iterator[str]:
    yield from paragraphs(text.splitlines())


def _as_written(lines: Iterable[str], joiner: str = "\n") -> Iterator[Block]:
    yield Block(joiner.join(lines))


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
