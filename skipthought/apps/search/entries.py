"""Documents as an index holds them: each with an id, its passages, and the fields to keep."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import os
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping, NamedTuple, Sequence

import regex

from skipthought.apps.search.blocks import Entry, Passage
from skipthought.apps.search.store import IndexStore
from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError, check_choice
from skipthought.base.reading import text_codec
from skipthought.base.schemas import as_list
from skipthought.documents.document import Block, Document, Reading, field_key, is_missing, one_line
from skipthought.documents.files import FORMATS, LEE, TABLES
from skipthought.documents.reading import Documents, document_id, file_id, read, storable
from skipthought.text.paragraphs import CERTAIN_END

MAX_FIELD_CHARACTERS = 100_000
_MANY_LINES = 20
_ROWS_TO_SEE_FIELDS = 100
_IDS_TO_TRY = 50
PASSAGE_SIZE = 3000
LEAST_PASSAGE_SIZE = 100
MOST_PASSAGE_SIZE = 100_000
MAX_PASSAGES = 100_000  # of one document
# Where a passage may end, the best first: a paragraph, a sentence, a line, a word, a character.
_ENDS = [
    regex.compile(pattern)
    for pattern in (
        r"\n[^\S\n]*\n",
        rf"""{CERTAIN_END}|(?<!\b\pL)[.!?]["”’')]*+\s++""",
        r"\n",
        r"\s++",
        r"\X",
    )
]
_NO_HEADING = Block("")
_SHORTEST_SHARE = 0.7  # of the even length


class IndexOptions(NamedTuple):
    """How documents are read and cut. An index remembers them."""

    text_field: str | Iterable[str] = "text"
    id_field: str | None = None
    title_field: str | None = None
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
        title = None if self.title_field is None else field_key(self.title_field)
        if title not in (None, "title") and "title" in (fields or ()):
            raise UserError(
                f"The field 'title' cannot be kept while the titles come from {title[:80]!r}. A "
                "condition would have one name for both. Rename that field, or leave it out."
            )
        texts = list(as_list(self.text_field))
        encoding = text_codec(self.encoding)
        exclude = list(dict.fromkeys(filter(None, map(str, as_list(self.exclude)))))
        return self._replace(
            text_field=texts, title_field=title, encoding=encoding, fields=fields, exclude=exclude
        )

    def entries(self, documents: Any, store: IndexStore, trained: Sequence[str] = ()) -> Entries:
        """`trained` has a model's fields of text, which take the place of the default one."""
        reading = Reading(list(self.text_field), self.id_field, None, self.format, self.encoding)
        found = read(documents, reading)
        if self.exclude:
            leave_out(found, list(self.exclude), FileIds(store))
        if trained and trained != reading.text_field and _goes_by_fields(found, trained):
            found.reading = reading._replace(text_field=trained)
        return Entries(found, self, store)


class Entries:
    """It yields a blank document too, if that has an id, because it then replaces another."""

    def __init__(self, documents: Documents, options: IndexOptions, store: IndexStore) -> None:
        self._documents = documents
        self._kept = [name for name in options.fields or () if name != "title"]
        self._title_field = options.title_field
        self._file_ids = FileIds(store)
        self._names = self._file_ids.name_files(documents.files)
        self.text_field = documents.reading.text_field
        self.has_files = bool(documents.files)
        self.fields_met: set[str] = set()

    def __iter__(self) -> Iterator[Entry]:
        blank = 0
        for number, document in enumerate(self._documents, 1):
            if self._title_field and document.is_blank and not document.lacks_text:
                title = document.cell(self._title_field).strip()
                if title:
                    document = document._replace(blocks=[Block(title)], is_blank=False)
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
        title = document.title
        if self._title_field and self._title_field in document.fields:
            title = one_line(document.cell(self._title_field))
        return Entry(name, sections_of(blocks), title, fields, source, place, lacks_text_at)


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


def sections_of(blocks: Sequence[Block]) -> list[Passage]:
    """A heading with nothing under it joins the section that follows."""
    if len(blocks) == 1 and blocks[0].kind != "heading":  # a short cut for rows, to the same result
        text = blocks[0].text.rstrip().lstrip("\n")
        return [Passage(f"{text}\n\n")] if text else []
    sections: list[Passage] = []
    held: list[str] = []
    heading = _NO_HEADING
    has_body = False
    for block in blocks:
        if block.kind == "heading":
            if has_body:
                sections.append(_section(held, heading))
                held = []
                has_body = False
            heading = block
        if block.text.strip():
            held += [block.text.rstrip().lstrip("\n"), "\n\n"]
            has_body = has_body or block.kind != "heading"
    return [*sections, _section(held, heading)] if held else sections


def cut_into_passages(entry: Entry, size: int) -> Entry:
    """Cuts each of its sections, at the ends of sentences where it can."""
    if sum(len(section.text) // size + 1 for section in entry.passages) > MAX_PASSAGES:
        raise UserError(
            f"The document {entry.id[:80]!r} is over the limit of {MAX_PASSAGES:,} passages. Split "
            "it, or raise --passage-size."
        )
    passages = [
        Passage(text, section.section, section.anchor)
        for section in entry.passages
        for text in slices_of(section.text, size)
    ]
    return entry._replace(passages=passages)


def slices_of(text: str, size: int) -> Iterator[str]:
    """Of about even length. None is longer than `size`, apart from white space at its end."""
    start = 0
    last = len(text.rstrip())
    while last - start > size:
        even = math.ceil((last - start) / math.ceil((last - start) / size))
        first = start + int(_SHORTEST_SHARE * even)
        limit = start + size
        for pattern in _ENDS:
            ends = [match.end() for match in pattern.finditer(text, first, limit + 1)]
            ends = [end for end in ends if end <= limit or text[limit].isspace()]
            if ends:
                break
        end = min(ends, key=lambda end: abs(end - start - even), default=limit)
        while text[end].isspace():
            end += 1
        yield text[start:end]
        start = end
    yield text[start:]


def _section(held: list[str], heading: Block) -> Passage:
    return Passage("".join(held), one_line(heading.text), heading.anchor)


class FileIds:
    """An index keeps only digests of paths, so it says nothing of the machine that made it."""

    def __init__(self, store: IndexStore) -> None:
        self._store = store
        self._folders = store.head.folders  # which a change adds to
        self._known_folders = set(self._folders)
        self._by_source: dict[bytes, str] = {}
        self._some_ids: list[str] = []
        self._inferred: dict[Path, bool] = {}

    def name_files(self, files: Mapping[Path, str]) -> dict[Path, str]:
        """Each file comes with the path, folder or glob that led to it."""
        if files and not self._by_source:
            self._by_source = self._store.ids_by_source()
            ids = list(self._by_source.values()) or self._store.some_ids(_IDS_TO_TRY)
            self._some_ids = ids[:: len(ids) // _IDS_TO_TRY + 1]
        names = {}
        for given, found in itertools.groupby(files, files.__getitem__):
            folder = Path(os.path.realpath(given)) if os.path.isdir(given) else None
            root = self._root_of(folder) if folder else None
            if folder and _digest(root or folder).hex() not in self._folders:
                self._folders.append(_digest(root or folder).hex())
            for file in found:
                path = (
                    folder / file.relative_to(given)
                    if folder
                    else file.parent.resolve() / file.name
                )
                known = root if folder or given == LEE else self._root_of(path.parent)
                name = (
                    storable(path.relative_to(known).as_posix()) if known else file_id(file, given)
                )
                names[file] = self._by_source.get(_digest(file.resolve()), name)
        return names

    def _root_of(self, folder: Path) -> Path | None:
        """The folder, at or above this one, from which the index's ids start."""
        places = (folder, *folder.parents)
        known = (place for place in places if _digest(place).hex() in self._known_folders)
        return next(itertools.chain(known, filter(self._holds_the_documents, places)), None)

    def _holds_the_documents(self, folder: Path) -> bool:
        """For files that have moved since they were indexed, or whose paths it never knew."""
        if folder not in self._inferred:
            paths = (folder / name for name in self._some_ids if not os.path.isabs(name))
            self._inferred[folder] = 2 * sum(map(os.path.isfile, paths)) > len(self._some_ids)
        return self._inferred[folder]


def _digest(path: Path) -> bytes:
    return hashlib.blake2b(os.fsencode(path), digest_size=12).digest()


def leave_out(documents: Documents, globs: list[str], ids: FileIds) -> None:
    has_files = bool(documents.files)
    names = ids.name_files({**documents.files, **documents.unreadable})
    for glob in globs if has_files else ():
        matches = [file for file, name in names.items() if _is_excluded(file, name, glob)]
        shown = f": {listed([names[file] for file in matches])}" if matches else ""
        log.info(f"Excluded {counted(len(matches), 'file')} by {glob!r}{shown}")
        for file in matches:
            documents.files.pop(file, None)
            documents.unreadable.pop(file, None)
    if has_files and not documents.files:
        raise UserError(f"Every file is excluded, by {listed(globs, 20)}. Nothing was changed.")


def _is_excluded(file: Path, name: str, glob: str) -> bool:
    """The glob may match anywhere in the file's id, or from the start of its path."""
    glob = Path(os.path.expanduser(glob)).as_posix().lower()
    if "**/" in glob and _is_excluded(file, name, glob.replace("**/", "", 1)):  # or no folder
        return True
    paths = (Path(path).as_posix() for path in (file, os.path.relpath(file), file.resolve()))
    is_a_path = "/" in glob and not glob.startswith("*")
    is_at_start = is_a_path and any(fnmatchcase(f"{path.lower()}/", f"{glob}/*") for path in paths)
    return is_at_start or fnmatchcase(f"/{name.lower()}/", f"*/{glob}/*")
