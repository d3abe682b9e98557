"""Adds documents to a store and removes them, and keeps its blocks few and full."""

from __future__ import annotations

import hashlib
import itertools
from dataclasses import dataclass
from typing import Any, Callable, Iterable, Iterator, Sequence

import numpy as np

from skipthought.files.reading import in_text_chunks
from skipthought.retrieval.passages import PASSAGE_SIZE, cut_into_passages
from skipthought.retrieval.sources import DocumentSource
from skipthought.storage.index_blocks import Entry
from skipthought.storage.index_store import IndexStore
from skipthought.system.console import counted, listed, log, progress_bar
from skipthought.system.errors import UserError

Encode = Callable[[Sequence[str]], np.ndarray]
BLOCK_DOCUMENTS, _BLOCK_CHARACTERS = 8192, 3_000_000


@dataclass
class Changes:
    """How many documents a change touched."""

    added: int = 0
    replaced: int = 0
    removed: int = 0

    def __str__(self) -> str:
        return f"Added {self.added:,}, replaced {self.replaced:,} and removed {self.removed:,}"


def update(
    store: IndexStore,
    encode: Encode,
    documents: Iterable[Entry] = (),
    removed: Iterable[str] = (),
    passage_size: int = PASSAGE_SIZE,
) -> Changes:
    """A document takes the place of any with its id, unless we made that id up."""
    changes = Changes()

    def to_write() -> Iterator[Entry]:
        freed = (_with_free_id(store, entry) if entry.place else entry for entry in documents)
        for entry in _each_once(freed):
            was_there = store.discard(entry.id)
            if not entry.passages:
                changes.removed += was_there
                continue
            changes.replaced += was_there
            changes.added += not was_there
            yield entry

    for name in dict.fromkeys(removed):
        if not store.discard(name):
            raise UserError(
                f"The index has no document {name[:80]!r}. Its ids are such as "
                f"{listed(store.some_ids(3))}. Nothing was changed."
            )
        changes.removed += 1
    for block in _blocks_of(to_write()):
        digests = [_digest(entry, passage_size) for entry in block]
        entries = [cut_into_passages(entry, passage_size) for entry in block]
        store.add_block(entries, encode([text for e in entries for text in e.searched()]), digests)
    store.erase_discarded()
    _tidy(store)
    return changes


def synchronize(
    store: IndexStore, encode: Encode, source: DocumentSource, is_new_folder: bool
) -> Changes:
    """A file that cannot be read stays as it is. Only a passage whose text is new is encoded."""
    size, stale, changed, found, kept = source.reading.passage_size, store.digests(), [], 0, 0
    for entry in _each_once(source):
        if entry.passages:
            digest = stale.pop(entry.id, None)
            found, kept = found + 1, kept + (digest is not None)
            if digest != _digest(entry, size):
                changed.append(entry._replace(place=None))
    for name in source.unreadable:
        stale.pop(name, None)
    if stale and (not found or (is_new_folder and not kept)):
        raise UserError(
            f"This would remove every document of the index ({len(stale):,}), so nothing was "
            "changed. Is a path mistyped? If it is not, make a new index."
        )
    if stale:
        log.info(f"Removing the documents that the input lacks: {listed(sorted(stale))}")
    vectors = _EarlierVectors(store, [*stale, *(entry.id for entry in changed)], encode)
    return update(store, vectors, changed, stale, size)


class _EarlierVectors:
    """Encodes, but takes a vector from a document that is about to go if it has the same text."""

    def __init__(self, store: IndexStore, leaving: Iterable[str], encode: Encode) -> None:
        self._encode, self._places = encode, {}
        for block, number in filter(None, map(store.place, leaving)):
            own = store.block(block)
            for place, text in enumerate(own.entry(number).searched(), own.firsts[number]):
                self._places[text] = own, place

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        fresh = iter(self._encode([text for text in texts if text not in self._places]))
        places = map(self._places.get, texts)
        return np.stack([at[0].vectors[at[1]] if at else next(fresh) for at in places])


def _each_once(documents: Iterable[Entry]) -> Iterator[Entry]:
    seen, blank = set(), []
    for entry in progress_bar("Indexing", iterable=documents, unit=" documents", delay=2):
        if entry.id in seen:
            advice = "Give each its own, or name another id field."
            if entry.source:
                advice = "For the files of several folders, give the folder that holds them all."
            raise UserError(
                f"Two documents have the id {entry.id[:80]!r}. {advice} Nothing was changed."
            )
        seen.add(entry.id)
        if not entry.passages:
            blank.append(entry.id)
        yield entry
    if blank:
        log.info(
            f"Left out {counted(len(blank), 'document')} without text: {listed(blank)}. Any "
            "earlier text under the same id is removed."
        )


def _with_free_id(store: IndexStore, entry: Entry) -> Entry:
    """A line number says nothing about which document is meant, so it never replaces another."""

    def is_free(name: str) -> bool:
        holder = store.entry(name)
        return not holder or holder.text.split() == entry.text.split()

    numbered = (f"{entry.place}#{number}" for number in itertools.count(2))
    names = itertools.chain([entry.id, str(entry.place)], numbered)
    return entry._replace(id=next(filter(is_free, names)))


def _digest(entry: Entry, passage_size: int) -> bytes:
    parts = [f"{passage_size} {entry.title!r} {entry.fields}"]
    for text, section, anchor in entry.passages:
        parts += [text, section or "", anchor or ""]
    return hashlib.sha256("\0".join(parts).encode("utf-8", "replace")).digest()[:12]


def _blocks_of(
    items: Iterable[Any], entry_of: Callable[[Any], Entry] = lambda item: item
) -> Iterator[list[Any]]:
    def size(item: Any) -> int:
        return sum(len(passage.text) for passage in entry_of(item).passages)

    return in_text_chunks(items, BLOCK_DOCUMENTS, _BLOCK_CHARACTERS, size)


def _tidy(store: IndexStore) -> None:
    """Writes again the blocks that are mostly dead, and the newest if they are small and alike.

    Small blocks merge as the digits of a counter carry, so each passage is moved only a few times.
    """
    sizes, untidy = {}, []
    for number in sorted(store.head.blocks):
        block = store.block(number)
        terms = np.add.reduceat(block.array("lengths")[::2].astype(np.int64) + 1, block.firsts)
        if 2 * terms[block.live].sum() < terms.sum():
            untidy.append(number)
        else:
            sizes[number] = int(terms.sum())
    tail: list[int] = []
    for number in sorted(sizes, reverse=True):
        held = sum(sizes[each] for each in tail)
        if (tail and sizes[number] > 2 * held) or held + sizes[number] > _BLOCK_CHARACTERS // 2:
            break
        tail.append(number)
    if len(tail) > 1:
        untidy += tail
    taken = (document for number in untidy for document in store.take_out(number))
    for documents in _blocks_of(taken, lambda document: document[0]):
        entries, vectors, digests = zip(*documents)
        store.add_block(entries, np.vstack(vectors), digests)
