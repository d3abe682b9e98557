"""Indexes of earlier formats. A change migrates one in place, and a search reads a migrated copy.

Format 1 had a write-ahead log and a row for each passage. Format 2 lacked the keys of the words
within a joined one. A migration keeps the documents and their vectors, and counts the terms again.
"""

from __future__ import annotations

import itertools
import os
import shutil
import sqlite3
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator

import numpy as np

from skipthought.apps.search.blocks import Entry, Passage
from skipthought.apps.search.store import (
    INDEX_FORMAT,
    WAIT_FOR_WRITER_SECONDS,
    IndexHead,
    IndexStore,
    UnusableIndex,
    begin_change,
    check_file,
    connected,
    create_tables,
    damaged,
    open_store,
    reading_store,
    set_lock_timeout,
)
from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.documents.files import INDEX_DATABASE

_OLD_TABLES = ("state", "blocks", "vectors", "postings", "passages", "documents")
_FILES = (INDEX_DATABASE, f"{INDEX_DATABASE}-wal", f"{INDEX_DATABASE}-journal")
_BLOCK_SHIFT = 32


def needs_migration(folder: Path) -> bool:
    # As immutable, or SQLite would leave the files of a log beside a database that is read-only.
    with suppress(UserError, OSError), connected(folder, "immutable=1") as db:
        return 0 < db.execute("PRAGMA user_version").fetchone()[0] < INDEX_FORMAT
    return False  # opening it in the usual way says what is wrong


def file_marks(folder: Path) -> object:
    """They differ after any change to an index of an earlier format."""
    facts = ((folder / name).stat() for name in _FILES if (folder / name).exists())
    return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in facts]


@contextmanager
def migrated_copy(folder: Path, head: IndexHead) -> Iterator[IndexStore]:
    log.info(f"{folder} has an earlier format, which is slow to open. Any change converts it.")
    with tempfile.TemporaryDirectory() as name:
        for file in _FILES:
            with suppress(FileNotFoundError):
                shutil.copyfile(folder / file, Path(name, file))
        try:
            migrate_index(Path(name), head)
        except UnusableIndex as error:
            raise UnusableIndex(str(error).replace(name, str(folder))) from None
        with reading_store(Path(name)) as store:
            yield store


def migrate_index(folder: Path, head: IndexHead) -> None:
    """In one transaction, so that a kill leaves it whole in either format."""
    if not os.access(folder / INDEX_DATABASE, os.W_OK):
        raise UserError(f"{folder} is read-only. Make it writable to change it.")
    with connected(folder) as db:
        set_lock_timeout(db, WAIT_FOR_WRITER_SECONDS)  # an earlier release's server never lets go
        db.execute("PRAGMA journal_mode = DELETE")
        if check_file(db, folder) == 1:
            db.executescript("PRAGMA auto_vacuum = FULL; VACUUM")
        begin_change(db)
        version = check_file(db, folder)  # another process may have been quicker
        if version == 1:
            _from_format_1(db, folder, head)
        elif version == 2:
            _from_format_2(db, folder)


def _from_format_1(db: sqlite3.Connection, folder: Path, head: IndexHead) -> None:
    store = create_tables(db, folder, head)
    try:
        for entries, vectors in _old_blocks(db):
            store.add_block(entries, vectors, itertools.repeat(b""))
    except (LookupError, TypeError, ValueError):
        raise damaged(folder, "some of its passages are missing") from None
    for table in _OLD_TABLES:
        db.execute(f"DROP TABLE {table}")
    store.commit()


def _from_format_2(db: sqlite3.Connection, folder: Path) -> None:
    store = open_store(db, folder)
    for number in sorted(store.head.blocks):
        documents = store.take_out(number)
        if documents:
            entries, vectors, digests = zip(*documents)
            store.add_block(entries, np.vstack(vectors), digests)
    db.execute(f"PRAGMA user_version = {INDEX_FORMAT}")
    store.commit()


def _old_blocks(db: sqlite3.Connection) -> Iterator[tuple[list[Entry], np.ndarray]]:
    rows = db.execute("SELECT block, first, count, id FROM documents ORDER BY 1, 2").fetchall()
    for block, documents in itertools.groupby(rows, lambda row: row[0]):
        query = "SELECT data, length(live) FROM vectors JOIN blocks USING (block) WHERE block = ?"
        data, size = db.execute(query, [block]).fetchone()
        query = "SELECT rowid - ?1, text FROM passages WHERE rowid BETWEEN ?1 AND ?1 + ?2"
        texts = dict(db.execute(query, [block << _BLOCK_SHIFT, size]))
        entries: list[Entry] = []
        places: list[int] = []
        for _, first, count, name in documents:
            span = range(first, first + count)
            entries.append(Entry(name, [Passage(texts[place] + " ") for place in span]))
            places += span
        yield entries, np.frombuffer(data, "<f4").reshape(size, -1)[places]
