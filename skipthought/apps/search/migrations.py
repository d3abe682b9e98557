"""Converts an index of an earlier format as it is opened, so that no other file knows of them.

Format 1 had a write-ahead log and a row for each passage. Format 2 lacked the keys of the words
within a joined one. A conversion keeps the documents and their vectors, and counts the terms again.
"""

from __future__ import annotations

import itertools
import os
import shutil
import sqlite3
import tempfile
import weakref
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Callable, Iterator

import numpy as np

from skipthought.apps.search.blocks import Entry, Passage
from skipthought.apps.search.store import (
    INDEX_FORMAT,
    WAIT_FOR_WRITER_SECONDS,
    IndexHead,
    IndexStore,
    UnusableIndex,
    begin_change,
    changing_store,
    check_file,
    connected,
    create_tables,
    damaged,
    database_files,
    file_stamp,
    open_store,
    reading_store,
    set_lock_timeout,
)
from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.documents.files import INDEX_DATABASE

NewHead = Callable[[], IndexHead]  # format 1 had no head, so it gets that of a new index
_OLD_TABLES = ("state", "blocks", "vectors", "postings", "passages", "documents")
_BLOCK_SHIFT = 32


class StoreOpener:
    """Gives a folder's store in today's format."""

    def __init__(self, folder: Path, new_head: NewHead) -> None:
        self._folder = folder
        self._new_head = new_head
        self._converted: tuple[object, IndexStore] | None = None

    @contextmanager
    def changing(self) -> Iterator[IndexStore]:
        if _has_old_format(self._folder):
            _convert(self._folder, self._new_head)
        with changing_store(self._folder) as store:
            yield store

    @contextmanager
    def reading(self) -> Iterator[IndexStore]:
        """A reader leaves an old index as it is, since an earlier release may still be using it."""
        if _has_old_format(self._folder):
            stamp = file_stamp(self._folder)
            if not self._converted or self._converted[0] != stamp:
                self._converted = stamp, _converted_copy(self._folder, self._new_head)
            yield self._converted[1]
        else:
            self._converted = None
            with reading_store(self._folder) as store:
                yield store


def _has_old_format(folder: Path) -> bool:
    # As immutable, or SQLite would leave the files of a log beside a database that is read-only.
    with suppress(UserError, OSError), connected(folder, "immutable=1") as db:
        return 0 < db.execute("PRAGMA user_version").fetchone()[0] < INDEX_FORMAT
    return False  # opening it in the usual way says what is wrong


def _converted_copy(folder: Path, new_head: NewHead) -> IndexStore:
    log.info(f"{folder} has an earlier format, which is slow to open. Any change converts it.")
    with tempfile.TemporaryDirectory() as name:
        for file in database_files(folder):
            shutil.copyfile(file, Path(name, file.name))
        try:
            _convert(Path(name), new_head)
        except UnusableIndex as error:
            raise UnusableIndex(str(error).replace(name, str(folder))) from None
        with connected(Path(name)) as db:
            # SQLite keeps this one in a file with no name, so a kill leaves no copy behind.
            unnamed = sqlite3.connect("", check_same_thread=False)
            db.backup(unnamed)
            store = IndexStore(unnamed, folder, open_store(db, Path(name)).head)
    weakref.finalize(store, unnamed.close)
    return store


def _convert(folder: Path, new_head: NewHead) -> None:
    """In one transaction, so that a kill leaves it whole."""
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
            _from_format_1(db, folder, new_head())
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
