"""`read`: paths, globs and Python values in, documents out. Also the ids that they are known by."""

from __future__ import annotations

import itertools
import os
import re
from collections import Counter, deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Mapping, NamedTuple

from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.base.reading import Item, open_bytes, read_lines
from skipthought.documents.document import (
    Block,
    Document,
    NotATable,
    Page,
    Reading,
    Unreadable,
    one_line,
)
from skipthought.documents.files import (
    GIVEN_TEXTS,
    LEE,
    TABLES,
    FileFinder,
    format_by_suffix,
    lee_corpus,
)
from skipthought.documents.given import are_paths, given_documents
from skipthought.documents.labels import labels_in
from skipthought.documents.mail import read_email
from skipthought.documents.markdown import read_markdown
from skipthought.documents.pdf import read_pdf
from skipthought.documents.tables import read_records, row_document, title_in
from skipthought.documents.web_pages import read_html
from skipthought.documents.word import read_word
from skipthought.text.paragraphs import paragraphs

_PAGE_READERS = {
    "markdown": read_markdown,
    "html": read_html,
    "pdf": read_pdf,
    "docx": read_word,
    "email": read_email,
}
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
# Training leaves addresses out of pages, as it does code.
_ADDRESS = re.compile(r"\b(?:https?://|www\.)[!-~]*[\w/]", re.ASCII)


def read(given: Any, reading: Reading, key: str = "documents", is_logged: bool = True) -> Documents:
    """`given` is paths, folders or globs, or else texts, rows or a data frame.

    It finds the files at once, and reads them as they are needed. It yields every row, even a
    blank one, so the caller decides what becomes of it. `key` names the input in messages.
    """
    finder = FileFinder(key, reading.encoding, takes_pipes=True)
    if isinstance(given, (str, os.PathLike)):
        finder.find([given])
        given = ()
    elif not hasattr(given, "items") and not hasattr(given, "ndim"):
        given = list(given)
        if are_paths(given):
            finder.find(given)
            given = ()
    return Documents(given, finder.files, finder.unreadable, reading, is_logged)


@dataclass
class Documents:
    values: Any  # that were given in Python
    # Both have the path or the glob that led to each file. The second grows as they are read.
    files: dict[Path, str]
    unreadable: dict[Path, str]
    reading: Reading
    is_logged: bool

    def __iter__(self) -> Iterator[Document]:
        yield from given_documents(self.values, self.reading)
        formats = Counter(map(self.format_of, self.files))
        has_structure = not formats.keys().isdisjoint([*TABLES, *_PAGE_READERS])
        are_given = all(file.name.startswith(GIVEN_TEXTS) for file in self.files)
        if self.is_logged and not are_given and not self.reading.format and has_structure:
            choices = (f"{counted(count, 'file')} as {name}" for name, count in formats.items())
            log.info(f"Reading {' and '.join(choices)}, by the suffix")
        yield from self._of_readable_files(self._read)

    def readable_files(self) -> list[Path]:
        """The files, less any from a folder or a glob that would fail part of the way through."""
        return list(self._of_readable_files(lambda file: iter([file])))

    def _of_readable_files(self, read_file: Callable[[Path], Iterator[Item]]) -> Iterator[Item]:
        """A file that fails at its start is named and passed over, unless they all do."""
        are_all_tables = set(map(self.format_of, self.files)) <= {*TABLES, "table"}
        failures: dict[str, list[str]] = {}  # the files' names, by the reason
        for file in self.files:
            documents = read_file(file)
            try:
                self._check_to_the_end(file)
                first = list(itertools.islice(documents, 1))
            except (NotATable, Unreadable) as error:
                # Beside prose, a table without the field is more likely a list of the files.
                if isinstance(error, NotATable) and are_all_tables:
                    raise
                self.unreadable[file] = self.files[file]
                failures.setdefault(str(error), []).append(file.name)
            else:
                yield from itertools.chain(first, documents)
        if failures and self.files.keys() <= self.unreadable.keys():
            raise Unreadable(" ".join(itertools.islice(failures, 5)))
        for reason, names in failures.items():
            log.warning(f"passed over {listed(names, len(names))}. {reason}")

    def format_of(self, file: Path) -> str:
        if file == lee_corpus():
            return "documents"
        if file.name.startswith(GIVEN_TEXTS):
            return "jsonl"
        format = self.reading.format or format_by_suffix(file) or "text"
        if format != "text" or self.reading.format:
            return format
        if self.reading.label_field and _is_fasttext(file):
            return "fasttext"
        is_named = self._is_named(file) and file not in self.reading.in_folders
        return self.reading.plain_format if is_named else format

    def _is_named(self, file: Path) -> bool:
        """Whether the user named it by itself, and not by a folder or a glob."""
        return Path(self.files.get(file, "")) == file

    def _check_to_the_end(self, file: Path) -> None:
        """A text or a table is streamed, so a late fault would stop the whole of its folder."""
        format = self.format_of(file)
        if self._is_named(file) or format in (*_PAGE_READERS, "xlsx"):
            return
        reading = self.reading
        with _as_unreadable():
            if format in TABLES:
                deque(read_records(file, reading, format), maxlen=0)
            else:
                deque(read_lines(file, reading.encoding, reading.encoding_option), maxlen=0)

    def _read(self, file: Path) -> Iterator[Document]:
        format = self.format_of(file)
        reading = self.reading
        if file.name.startswith(GIVEN_TEXTS):
            reading = reading._replace(text_field=["text"])
        if ".jsonl" in file.suffixes and format_by_suffix(file) == "jsonl" and format != "jsonl":
            raise UserError(f"{file} is JSONL, but the format is {format}. Set data.format=jsonl.")
        lines = read_lines(file, reading.encoding, reading.encoding_option)
        if format in _PAGE_READERS:
            with _as_unreadable():
                page = _PAGE_READERS[format](file, reading)
            yield _page_document(page, reading, file)
        elif format == "text":
            yield Document(_as_written(lines, "\n"), paragraphs(lines), file=file)
        elif format == "documents":
            for number, line in enumerate(lines, 1):
                prose = paragraphs([line])
                is_blank = not line.strip()
                yield Document([Block(line)], prose, file=file, line=number, is_blank=is_blank)
        elif format == "fasttext":
            yield from _fasttext_rows(lines, reading, file)
        elif format == "sentences":
            yield from _stretches(lines, file)
        else:
            for number, fields, cells, delimiter in read_records(file, reading, format):
                yield row_document(fields, cells, reading, file, number, delimiter)


@contextmanager
def _as_unreadable() -> Iterator[None]:
    try:
        yield
    except NotATable:
        raise
    except UserError as error:
        raise Unreadable(str(error)) from None


def _page_document(page: Page, reading: Reading, file: Path) -> Document:
    headings = (block.text for block in page.blocks if block.kind == "heading")
    prose = (_ADDRESS.sub("", block.text) for block in page.blocks if block.kind != "code")
    return Document(
        page.blocks,
        paragraphs(line for text in prose for line in [*text.split("\n"), ""]),
        title=title_in(page.fields) or one_line(next(headings, "")),
        fields=page.fields,
        labels=labels_in(page.fields, reading, str(file)),
        file=file,
        usual_fields=page.usual_fields,
    )


def _is_fasttext(file: Path) -> bool:
    if file.is_file():  # a pipe can be read only once
        with suppress(UserError), open_bytes(file) as stream:  # reading it will name any fault
            return b"__label__" in stream.read(8192).lstrip().partition(b"\n")[0]
    return False


def _fasttext_rows(lines: Iterable[str], reading: Reading, file: Path) -> Iterator[Document]:
    reading = reading._replace(text_field=["text"], label_field="label")
    for number, line in enumerate(lines, 1):
        row = {
            "text": _FASTTEXT_LABEL.sub("", line),
            "label": _FASTTEXT_LABEL.findall(line) or None,
        }
        yield row_document(row, list(row.items()), reading, file, number)


def _stretches(lines: Iterable[str], file: Path) -> Iterator[Document]:
    """A stretch has a sentence a line, up to a blank line."""
    numbered = enumerate(map(str.strip, lines), 1)
    for has_text, stretch in itertools.groupby(numbered, lambda line: bool(line[1])):
        if has_text:
            number, first = next(stretch)
            sentences = itertools.chain([first], (line for _, line in stretch))
            blocks = _as_written(sentences, " ")
            yield Document(blocks, sentences, file=file, line=number, is_split=True)


def _as_written(lines: Iterable[str], joiner: str) -> Iterator[Block]:
    yield Block(joiner.join(lines))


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
