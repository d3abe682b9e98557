"""An index's SQLite database. Every change is one transaction, and every search reads one state.

It has a rollback journal and no write-ahead log. So the one file always holds every change, and a
reader needs no right to write.
"""

from __future__ import annotations

import errno
import sqlite3
import sys
import zlib
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Dict, Iterable, Iterator, List, NamedTuple, Sequence

import numpy as np

from skipthought.apps.search.blocks import Entry, PassageBlock, block_parts
from skipthought.apps.search.postings import passage_keys_of
from skipthought.base.errors import UserError, check_version
from skipthought.base.schemas import Section
from skipthought.base.threads import in_parallel
from skipthought.documents.files import INDEX_DATABASE
from skipthought.text.paragraphs import unbroken

INDEX_FORMAT = 3
MODEL_FOLDER = "model"
_TABLES = (
    "head (content BLOB, checksum INTEGER)",
    "parts (block INTEGER, name TEXT, data BLOB, PRIMARY KEY (block, name))",
    "places (id TEXT PRIMARY KEY, block INTEGER, number INTEGER, digest BLOB, source BLOB)"
    " WITHOUT ROWID",
)
WAIT_FOR_WRITER_SECONDS = 5
_WAIT_FOR_COMMIT_SECONDS = 120


class UnusableIndex(UserError):
    """The index is damaged, or is being copied over."""


class IndexHead(Section):
    """All that an index says of itself. It has the checksum of every part."""

    model: List[int]  # the checksums of its members' weights
    language: str  # of the stemmer
    reading: Dict[str, Any] = {}  # the options that its documents were read with
    folders: List[str] = []  # digests of the paths of the folders that they were in
    documents: int = 0
    blocks: Dict[int, Dict[str, int]] = {}


class Fingerprint(NamedTuple):
    """What tells whether a document has changed or moved."""

    digest: bytes  # of its content
    source: bytes | None  # of its file's path, if it is a whole file


class IndexStore:
    """One transaction. Get one from `reading_store`, `changing_store` or `new_store`."""

    def __init__(self, db: sqlite3.Connection, folder: Path | None, head: IndexHead) -> None:
        self._db = db
        self._folder = folder
        self.head = head
        self._open_blocks: dict[int, PassageBlock] = {}
        self._discarded: dict[int, list[int]] = {}

    def part(self, block: int, name: str) -> bytes:
        return self.parts([(block, name)])[0]

    def parts(self, wanted: Sequence[tuple[int, str]]) -> list[bytes]:
        """Each by its block and its name."""
        found = [self._read_part(*each) for each in wanted]
        for (block, name), checksum in zip(wanted, in_parallel(zlib.crc32, found)):
            if checksum != self.head.blocks[block][name]:
                raise damaged(self._folder, f"the checksum of its {name} is wrong")
        return found

    def block(self, number: int) -> PassageBlock:
        if number not in self._open_blocks:
            self._open_blocks[number] = PassageBlock(lru_cache(None)(partial(self.part, number)))
        return self._open_blocks[number]

    def check_places(self) -> None:
        if self._db.execute("SELECT count(*) FROM places").fetchone()[0] != self.head.documents:
            raise damaged(self._folder, "its list of ids is cut")

    def fingerprints(self) -> dict[str, Fingerprint]:
        rows = self._db.execute("SELECT id, digest, source FROM places")
        return {name: Fingerprint(digest, source) for name, digest, source in rows}

    def fingerprint(self, name: str) -> Fingerprint | None:
        row = self._db.execute("SELECT digest, source FROM places WHERE id = ?", [name]).fetchone()
        return Fingerprint(*row) if row else None

    def set_source(self, name: str, source: bytes | None) -> None:
        self._db.execute("UPDATE places SET source = ? WHERE id = ?", [source, name])

    def some_ids(self, count: int) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT id FROM places LIMIT ?", [count])]

    def ids_by_source(self) -> dict[bytes, str]:
        return dict(self._db.execute("SELECT source, id FROM places WHERE source IS NOT NULL"))

    def place(self, name: str) -> tuple[int, int] | None:
        """A document's block, and its number there."""
        return self._db.execute("SELECT block, number FROM places WHERE id = ?", [name]).fetchone()

    def entry(self, name: str) -> Entry | None:
        place = self.place(name)
        return self.block(place[0]).entry(place[1]) if place else None

    def add_block(
        self, entries: Sequence[Entry], vectors: np.ndarray, digests: Iterable[bytes]
    ) -> None:
        """None of the documents may be in the store already."""
        block = max(self.head.blocks, default=0) + 1
        texts = [
            unbroken(text) if "\n" in text else text for each in entries for text in each.searched()
        ]
        keys = passage_keys_of(self.head.language).bag(texts)
        self._write(block, block_parts(entries, vectors, keys))
        rows = (
            (entry.id, block, number, digest, entry.source)
            for number, (entry, digest) in enumerate(zip(entries, digests))
        )
        self._db.executemany("INSERT INTO places VALUES (?, ?, ?, ?, ?)", rows)
        self.head.documents += len(entries)

    def discard(self, name: str) -> bool:
        """Returns whether there was such a document. `erase_discarded` must follow."""
        place = self.place(name)
        if place:
            self._db.execute("DELETE FROM places WHERE id = ?", [name])
            self._discarded.setdefault(place[0], []).append(place[1])
            self.head.documents -= 1
        return bool(place)

    def erase_discarded(self) -> None:
        while self._discarded:
            block, numbers = self._discarded.popitem()
            self._write(block, self.block(block).without(numbers))

    def take_out(self, number: int) -> list[tuple[Entry, np.ndarray, bytes]]:
        """Deletes a block. Returns its live documents, each with its vectors and its digest."""
        block = self.block(number)
        taken = []
        vectors = np.split(block.vectors, block.firsts[1:]) if block.live.any() else []
        for at in np.flatnonzero(block.live):
            entry = block.entry(at)
            stored = self.fingerprint(entry.id)
            if not stored:
                raise damaged(self._folder, "its list of ids is cut")
            self._db.execute("DELETE FROM places WHERE id = ?", [entry.id])
            taken.append((entry._replace(source=stored.source), vectors[at], stored.digest))
        self._db.execute("DELETE FROM parts WHERE block = ?", [number])
        del self.head.blocks[number], self._open_blocks[number]
        self.head.documents -= len(taken)
        return taken

    def commit(self) -> None:
        content = self.head.model_dump_json().encode()
        self._db.execute("DELETE FROM head")
        self._db.execute("INSERT INTO head VALUES (?, ?)", [content, zlib.crc32(content)])
        self._db.execute("COMMIT")

    def _read_part(self, block: int, name: str) -> bytes:
        query = "SELECT rowid FROM parts WHERE block = ? AND name = ? AND typeof(data) = 'blob'"
        row = self._db.execute(query, [block, name]).fetchone()
        if not row:
            raise damaged(self._folder, f"it lacks its {name}")
        if sys.version_info < (3, 11):
            return self._db.execute("SELECT data FROM parts WHERE rowid = ?", row).fetchone()[0]
        with self._db.blobopen("parts", "data", row[0], readonly=True) as blob:  # one copy fewer
            return blob.read()

    def _write(self, block: int, parts: dict[str, bytes]) -> None:
        self._open_blocks.pop(block, None)
        for name, data in parts.items():
            self._db.execute("INSERT OR REPLACE INTO parts VALUES (?, ?, ?)", [block, name, data])
            self.head.blocks.setdefault(block, {})[name] = zlib.crc32(data)


@contextmanager
def reading_store(folder: Path) -> Iterator[IndexStore]:
    with connected(folder) as db:
        db.execute("BEGIN")
        yield open_store(db, folder)


@contextmanager
def changing_store(folder: Path) -> Iterator[IndexStore]:
    """Searches go on until the change commits, because its pages stay in memory until then."""
    with connected(folder) as db:
        db.execute("PRAGMA cache_spill = OFF")
        begin_change(db)
        store = open_store(db, folder)
        yield store
        store.commit()


@contextmanager
def new_store(folder: Path | None, head: IndexHead) -> Iterator[IndexStore]:
    """Without a folder, it is in memory."""
    with connected(folder, "mode=rwc") as db:
        db.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL; BEGIN")
        store = create_tables(db, folder, head)
        yield store
        store.commit()


def create_tables(db: sqlite3.Connection, folder: Path | None, head: IndexHead) -> IndexStore:
    for table in _TABLES:
        db.execute(f"CREATE TABLE {table}")
    db.execute(f"PRAGMA user_version = {INDEX_FORMAT}")
    return IndexStore(db, folder, head)


def begin_change(db: sqlite3.Connection) -> None:
    """A second writer is soon refused. The commit waits longer, for readers to finish."""
    set_lock_timeout(db, WAIT_FOR_WRITER_SECONDS)
    db.execute("BEGIN IMMEDIATE")
    set_lock_timeout(db, _WAIT_FOR_COMMIT_SECONDS)


def set_lock_timeout(db: sqlite3.Connection, seconds: int) -> None:
    db.execute(f"PRAGMA busy_timeout = {1000 * seconds}")


@contextmanager
def connected(folder: Path | None, options: str = "mode=rw") -> Iterator[sqlite3.Connection]:
    """A new connection each time, since an old one would bm25_weight its cache of a replaced file.

    SQLite opens the file to read if it cannot write it. Closing rolls back what is not committed.
    """
    uri = f"{(folder / INDEX_DATABASE).absolute().as_uri()}?{options}" if folder else ":memory:"
    try:
        db = sqlite3.connect(uri, timeout=_WAIT_FOR_COMMIT_SECONDS, uri=True, isolation_level=None)
        with closing(db):
            db.execute("PRAGMA secure_delete = ON")  # or a removed text would stay in the file
            yield db
    except sqlite3.DatabaseError as error:
        reason = str(error)
        if "locked" in reason:
            raise UserError(f"Another process is changing {folder}. Wait for it.") from None
        if "full" in reason or "I/O" in reason:
            raise OSError(errno.ENOSPC, f"SQLite says: {reason}", str(folder)) from None
        if folder and not (folder / INDEX_DATABASE).exists():
            raise UnusableIndex(f"The index {folder} has been moved or removed.") from None
        if "readonly" in reason or "unable to open" in reason:
            raise UnusableIndex(
                f"Cannot use the index {folder}: {reason}. A change needs the right to write its "
                "folder, and so does the first search after a change was killed."
            ) from None
        raise damaged(folder, reason) from None


def database_files(folder: Path) -> list[Path]:
    files = (folder / f"{INDEX_DATABASE}{suffix}" for suffix in ("", "-wal", "-journal"))
    return [file for file in files if file.exists()]


def file_stamp(folder: Path) -> list[tuple[int, ...]]:
    """It changes with the database's files. Each item ends with the time of that change."""
    try:
        files = [file.stat() for file in database_files(folder)]
    except OSError:  # a journal may go at any time
        return []
    return [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in files]


def check_file(db: sqlite3.Connection, folder: Path) -> int:
    """Returns its format. SQLite itself reads the missing end of a cut file as zeros."""
    version, pages, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("user_version", "page_count", "page_size")
    )
    check_version(folder, version, INDEX_FORMAT)
    if not version or (folder / INDEX_DATABASE).stat().st_size % size or not pages:
        raise damaged(folder, "its file is cut")
    return version


def damaged(folder: Path | None, reason: str) -> UnusableIndex:
    return UnusableIndex(
        f"Cannot use the index {folder}: it is damaged, or is still being copied ({reason}). "
        "Restore it from a backup, or make it again."
    )


def open_store(db: sqlite3.Connection, folder: Path) -> IndexStore:
    check_file(db, folder)
    content, checksum = db.execute("SELECT * FROM head").fetchone() or (None, None)
    if not isinstance(content, bytes) or zlib.crc32(content) != checksum:
        raise damaged(folder, "the checksum of its head is wrong")
    return IndexStore(db, folder, IndexHead.model_validate_json(content))
