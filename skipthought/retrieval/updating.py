"""Adds documents to a store and removes them, and keeps its blocks few and full."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Callable, Iterable, Iterator, Sequence

import numpy as np

from skipthought.files.reading import in_text_chunks
from skipthought.retrieval.keys import TermKeys
from skipthought.retrieval.passages import passages_in
from skipthought.retrieval.sources import Identified
from skipthought.storage.index_store import Block, Entry, IndexStore
from skipthought.system.console import counted, log, progress_bar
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
    documents: Iterable[Identified] = (),
    removed: Iterable[str] = (),
) -> Changes:
    """One transaction. A document takes the place of any with its id, unless we made that up."""
    keys, changes = TermKeys(), Changes()

    def write(entries: Iterable[Entry]) -> None:
        def size(entry: Entry) -> int:
            return sum(map(len, entry.passages))

        for block in in_text_chunks(entries, BLOCK_DOCUMENTS, _BLOCK_CHARACTERS, size):
            texts = [text for entry in block for text in entry.passages]
            known = [entry.vectors for entry in block if entry.vectors is not None]
            store.add_block(block, np.vstack(known) if known else encode(texts), keys.bag(texts))

    with store.writing():
        for name in dict.fromkeys(removed):
            if not store.remove(name):
                raise UserError(f"The index has no document {name[:80]!r}. Nothing was changed.")
            changes.removed += 1
        write(_entries(store, documents, changes))
        write(_untidy_documents(store))
    return changes


def _entries(
    store: IndexStore, documents: Iterable[Identified], changes: Changes
) -> Iterator[Entry]:
    seen, blank = set(), 0
    with progress_bar("Indexing", unit=" documents", delay=2) as bar:
        for document, text, place in documents:
            passages = passages_in(text)
            if place:
                document = _free_id(store, document, place, passages)
            if document in seen:
                raise UserError(
                    f"Two documents have the id {document[:80]!r}. Give each its own, or name "
                    "another id field. Nothing was changed."
                )
            seen.add(document)
            was_there = store.remove(document)
            if not passages:
                blank += 1
                changes.removed += was_there
            else:
                changes.replaced += was_there
                changes.added += not was_there
                yield Entry(document, passages)
            bar.update()
    if blank:
        log.info(f"Left out {counted(blank, 'document')} without text")


def _free_id(store: IndexStore, made_up: str, place: str, passages: list[str]) -> str:
    """A line number says nothing about which document is meant, so it never replaces another."""
    names = itertools.chain([made_up, place], (f"{place}#{n}" for n in itertools.count(2)))
    return next(name for name in names if store.passages_of(name) in ([], passages))


def _untidy_documents(store: IndexStore) -> Iterator[Entry]:
    """Takes out the blocks that are mostly dead, and the newest ones if they are small and alike.

    Small blocks merge as the digits of a counter carry, so each passage is moved only a few times.
    """
    blocks = store.blocks()
    untidy = [block for block in blocks if 2 * block.live.sum() < len(block.live)]
    kept = [block for block in blocks if 2 * block.live.sum() >= len(block.live)]
    tail: list[Block] = []
    size = 0
    for block in reversed(kept):
        own = int(block.lengths.sum())
        if tail and own > 2 * size or size + own > _BLOCK_CHARACTERS // 2:
            break
        tail.append(block)
        size += own
    for block in untidy + (tail if len(tail) > 1 else []):
        yield from store.take_out(block)
