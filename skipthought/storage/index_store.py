"""An index's SQLite database. Every change is one transaction, and every search reads one state.

Passages are kept in blocks, each with its vectors and its postings. A block never changes but for
its mask of live passages, so a change costs only as much as the blocks that it writes.
"""

from __future__ import annotations

import errno
import os
import sqlite3
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

import numpy as np

from skipthought.corpus.sources import INDEX_DATABASE
from skipthought.system.errors import UserError, check_version
from skipthought.text.bags import Bag

INDEX_FORMAT = 1
MODEL_FOLDER = "model"
COUNT_BITS = 8  # a posting is a passage's place in its block, and then the term's count in it

_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA user_version = {INDEX_FORMAT};
CREATE TABLE state (changes INTEGER NOT NULL);
INSERT INTO state VALUES (0);
CREATE TABLE blocks (block INTEGER PRIMARY KEY AUTOINCREMENT, starts BLOB, lengths BLOB, live BLOB);
CREATE TABLE vectors (block INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE postings (block_and_key INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE passages (block_and_place INTEGER PRIMARY KEY, document TEXT, text TEXT);
CREATE TABLE documents (id TEXT PRIMARY KEY, block INTEGER, first INTEGER, count INTEGER);
"""
_BLOCK_SHIFT = 32


class Block(NamedTuple):
    number: int
    starts: np.ndarray  # [passages]: whether each is the first of its document
    lengths: np.ndarray  # [passages]: how many terms each has
    live: np.ndarray  # [passages]: false once its document is removed or replaced


class Entry(NamedTuple):
    id: str
    passages: list[str]
    vectors: np.ndarray | None = None  # [passages, dimension], once they are known


class IndexStore:
    def __init__(self, folder: Path | None, is_new: bool = False) -> None:
        """Without a folder, it is a new store in memory."""
        self._folder = folder
        with self._failing_clearly():
            self._db = sqlite3.connect(
                _address(folder, is_new), uri=True, isolation_level=None, check_same_thread=False
            )
            if is_new or not folder:
                self._db.executescript(_SCHEMA)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
        check_version(folder, version, INDEX_FORMAT)

    def share(self) -> None:
        """From now on readers go on while a writer works. Building is faster without this."""
        with self._failing_clearly():
            self._db.execute("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def reading(self) -> Iterator[int]:
        """Yields how many changes the state that it reads has had."""
        with self._transaction("BEGIN"):
            yield self._db.execute("SELECT changes FROM state").fetchone()[0]

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._transaction("BEGIN IMMEDIATE"):
            self._db.execute("UPDATE state SET changes = changes + 1")
            yield

    def blocks(self) -> list[Block]:
        return list(map(_block, self._db.execute("SELECT * FROM blocks ORDER BY block")))

    def document_count(self) -> int:
        return self._db.execute("SELECT count(*) FROM documents").fetchone()[0]

    def vectors(self, block: Block) -> np.ndarray:
        row = self._db.execute("SELECT data FROM vectors WHERE block = ?", [block.number])
        return np.frombuffer(row.fetchone()[0], "<f4").reshape(len(block.live), -1)

    def postings(self, key: int) -> list[tuple[int, bytes]]:
        """For each block that has the term, its number and its postings."""
        return self._db.execute(
            "SELECT block, data FROM blocks CROSS JOIN postings"
            f" ON block_and_key = (block << {_BLOCK_SHIFT}) + ?",
            [key],
        ).fetchall()

    def passage(self, block: int, place: int) -> tuple[str, str]:
        """Its document's id, and its text."""
        query = "SELECT document, text FROM passages WHERE block_and_place = ?"
        return self._db.execute(query, [(block << _BLOCK_SHIFT) + place]).fetchone()

    def passages_of(self, document: str) -> list[str]:
        query = "SELECT block, first, count FROM documents WHERE id = ?"
        block, first, count = self._db.execute(query, [document]).fetchone() or (0, 0, 0)
        return [self.passage(block, place)[1] for place in range(first, first + count)]

    def add_block(self, entries: Sequence[Entry], vectors: np.ndarray, terms: Bag) -> None:
        """None of the documents may be in the store already."""
        counts = np.array([len(entry.passages) for entry in entries])
        firsts, size = np.cumsum(counts) - counts, len(vectors)
        places = np.repeat(np.arange(size), terms.sizes)
        masks = np.isin(np.arange(size), firsts), np.ones(size, bool)
        lengths = np.bincount(places, terms.counts, size).astype("<u4")
        values = [masks[0].tobytes(), lengths.tobytes(), masks[1].tobytes()]
        block = self._db.execute("INSERT INTO blocks VALUES (NULL, ?, ?, ?)", values).lastrowid or 0
        base, many = block << _BLOCK_SHIFT, self._db.executemany
        many("INSERT INTO vectors VALUES (?, ?)", [(block, vectors.astype("<f4").tobytes())])
        texts = ((entry.id, text) for entry in entries for text in entry.passages)
        many(
            "INSERT INTO passages VALUES (?, ?, ?)",
            ((at, *row) for at, row in enumerate(texts, base)),
        )
        spans = zip(entries, firsts.tolist(), counts.tolist())
        many(
            "INSERT INTO documents VALUES (?, ?, ?, ?)",
            ((e.id, block, *span) for e, *span in spans),
        )

        order = np.argsort(terms.ids, kind="stable")
        capped = np.minimum(terms.counts, (1 << COUNT_BITS) - 1).astype(np.int64)
        data = ((places << COUNT_BITS) + capped)[order].astype("<u4").tobytes()
        keys, starts = np.unique(terms.ids[order], return_index=True)
        bounds = [*(4 * starts).tolist(), len(data)]
        lists = (data[start:end] for start, end in zip(bounds, bounds[1:]))
        many("INSERT INTO postings VALUES (?, ?)", zip((base + keys).tolist(), lists))

    def remove(self, document: str) -> bool:
        """Returns whether there was such a document. Its text goes at once."""
        query = (
            "SELECT block, first, count, live FROM documents JOIN blocks USING (block) WHERE id = ?"
        )
        row = self._db.execute(query, [document]).fetchone()
        if row:
            block, first, count, live = row
            live = live[:first] + bytes(count) + live[first + count :]
            self._db.execute("UPDATE blocks SET live = ? WHERE block = ?", [live, block])
            self._db.execute("DELETE FROM documents WHERE id = ?", [document])
            start = (block << _BLOCK_SHIFT) + first
            self._delete_range("passages", "block_and_place", start, count)
        return bool(row)

    def take_out(self, block: Block) -> list[Entry]:
        """Deletes a block, and returns its live documents, to be added again."""
        vectors, entries = self.vectors(block), []
        bounds = [*np.flatnonzero(block.starts).tolist(), len(block.starts)]
        for start, end in zip(bounds, bounds[1:]):
            if block.live[start]:
                ids, texts = zip(*(self.passage(block.number, at) for at in range(start, end)))
                entries.append(Entry(ids[0], list(texts), vectors[start:end]))
        self._db.executemany("DELETE FROM documents WHERE id = ?", ([each.id] for each in entries))
        for table in ("blocks", "vectors"):
            self._delete_range(table, "block", block.number, 1)
        for table, column in [("postings", "block_and_key"), ("passages", "block_and_place")]:
            self._delete_range(table, column, block.number << _BLOCK_SHIFT, 1 << _BLOCK_SHIFT)
        return entries

    def _delete_range(self, table: str, column: str, first: int, count: int) -> None:
        query = f"DELETE FROM {table} WHERE {column} >= ? AND {column} < ?"
        self._db.execute(query, [first, first + count])

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._failing_clearly(), self._db:  # which commits, or rolls back on any error
            self._db.execute(begin)
            yield

    @contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            reason, folder = str(error), self._folder
            if "locked" in reason:
                raise UserError(f"Another process is changing {folder}. Wait for it.") from None
            if "full" in reason or "I/O" in reason:
                raise OSError(errno.ENOSPC, f"SQLite says: {reason}", str(folder)) from None
            raise UserError(f"Cannot use the index {folder}: {reason}.") from None


def _block(row: tuple[int, bytes, bytes, bytes]) -> Block:
    number, starts, lengths, live = row
    return Block(
        number, np.frombuffer(starts, "?"), np.frombuffer(lengths, "<u4"), np.frombuffer(live, "?")
    )


def _address(folder: Path | None, is_new: bool) -> str:
    if not folder:
        return ":memory:"
    # SQLite shares a database through files beside it, which a read-only folder cannot have.
    is_frozen = not os.access(folder, os.W_OK) and not (folder / f"{INDEX_DATABASE}-wal").exists()
    options = "mode=rwc" if is_new else "immutable=1" if is_frozen else "mode=rw"
    return f"{(folder / INDEX_DATABASE).absolute().as_uri()}?{options}"
