"""Makes an index and changes one, and keeps its blocks few and full."""

from __future__ import annotations

import hashlib
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Sequence

import numpy as np

from skipthought.apps.search.blocks import Entry
from skipthought.apps.search.entries import PASSAGE_SIZE, Entries, IndexOptions, cut_into_passages
from skipthought.apps.search.folder import IndexFolder, is_index, new_head
from skipthought.apps.search.store import MODEL_FOLDER, Fingerprint, IndexStore, new_store
from skipthought.base.console import counted, listed, log, progress_bar
from skipthought.base.errors import UserError, check_choice
from skipthought.base.reading import in_text_chunks
from skipthought.base.schemas import as_list
from skipthought.base.writing import atomic_folder
from skipthought.documents.document import NoId, NotATable
from skipthought.documents.reading import storable
from skipthought.model.runtime import Runtime
from skipthought.model.storage.outputs import check_new_folder
from skipthought.model.storage.saving import save_bundles

_LEAST_KEPT_SHARE = 0.1  # a sync that keeps less was most likely given the wrong file

Encode = Callable[[Sequence[str]], np.ndarray]
BLOCK_DOCUMENTS = 8192
_BLOCK_CHARACTERS = 3_000_000
_KEPT_BY_ADD = {"title_field", "fields", "passage_size", "exclude"}


def build_index(runtime: Runtime, documents: Any, given: dict[str, Any], folder: Path) -> None:
    options = _merge_options({}, given)
    trained = runtime.reading.text_field if given["text_field"] is None else ()
    with atomic_folder(folder) as partial:
        with new_store(partial, new_head(runtime)) as store:
            entries = options.entries(documents, store, trained)
            options = options._replace(text_field=entries.text_field)
            update_store(store, runtime.encode_documents, entries, (), options.passage_size)
            if entries.has_files and not store.head.documents:
                raise UserError("The files hold no text to index. Are they the right ones?")
            store.head.reading = options._asdict()
            _check_fields(store, options, given, entries.fields_met)
        save_bundles(runtime.bundles, partial / MODEL_FOLDER)


def change_index(
    folder: IndexFolder, added: Any, removed: Iterable[Any], given: dict[str, Any]
) -> None:
    """Removes and adds in one step."""
    if isinstance(added, Iterator):
        added = list(added)  # it may be read twice
    with folder.changing() as (store, runtime):
        stored = store.head.reading
        usual = {key: stored[key] for key in stored.keys() & _KEPT_BY_ADD}
        columns = {key: stored[key] for key in stored.keys() & {"text_field", "id_field"}}
        try:  # rows are read by the index's own fields of text and id, if they have them
            options, entries, rows = _open_entries(added, store, {**usual, **columns}, given)
        except (NoId, NotATable):
            options, entries, rows = _open_entries(added, store, usual, given)
        names = [storable(str(each)) for each in removed]
        changes = update_store(store, runtime.encode_documents, rows, names, options.passage_size)
        stored["exclude"] = options.exclude
        earlier = stored.get("fields") or []
        _check_fields(store, options, given, {*entries.fields_met, *earlier})
        if given.get("fields") is not None:
            stored["fields"] = list(dict.fromkeys([*earlier, *(options.fields or ())]))
    log.info(changes)


def sync_index(folder: IndexFolder, documents: Any, given: dict[str, Any]) -> None:
    with folder.changing() as (store, runtime):
        options = _merge_options(store.head.reading, given)
        entries = options.entries(documents, store)
        changes = sync_store(store, runtime.encode_documents, entries, options.passage_size)
        store.head.reading = options._asdict()
        _check_fields(store, options, given, entries.fields_met)
    log.info(changes)


def check_free(folder: Path) -> None:
    if is_index(folder):
        raise UserError(
            f"{folder} is an index already. Change it with --sync, --add or --remove, or choose "
            "another output."
        )
    check_new_folder(folder)


def _open_entries(
    documents: Any, store: IndexStore, stored: dict[str, Any], given: dict[str, Any]
) -> tuple[IndexOptions, Entries, Iterator[Entry]]:
    """It reads the first entry now, so that a field that the documents lack is met here."""
    options = _merge_options(stored, given)
    entries = options.entries(documents, store)
    rows = iter(entries)
    return options, entries, itertools.chain(list(itertools.islice(rows, 1)), rows)


def _merge_options(stored: dict[str, Any], given: dict[str, Any]) -> IndexOptions:
    for name in given:
        check_choice("An option", name, IndexOptions._fields)
    named = {name: value for name, value in given.items() if value is not None}
    globs = as_list(named.get("exclude", []))
    if "" not in globs:  # a new glob must not let in what an earlier one kept out
        named["exclude"] = [*stored.get("exclude", ()), *globs]
    return IndexOptions(**{**stored, **named}).checked()


def _check_fields(
    store: IndexStore, options: IndexOptions, given: dict[str, Any], found: set[str]
) -> None:
    """Only those that were named in this call must be there."""
    named = [*(options.fields or ())] if given.get("fields") is not None else []
    if options.title_field is not None and given.get("title_field") is not None:
        named.append(options.title_field)
    lacking = [name for name in named if name not in found]
    if lacking and store.head.documents:
        raise UserError(
            f"No document has the field {lacking[0]!r}, of those given. They have "
            f"{listed(sorted(found), 20) or 'none'}."
        )


@dataclass
class Changes:
    """How many documents a change touched."""

    added: int = 0
    replaced: int = 0
    removed: int = 0

    def __str__(self) -> str:
        return f"Added {self.added:,}, replaced {self.replaced:,} and removed {self.removed:,}"


def update_store(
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
        for entry in _check_unique_ids(freed):
            _check_same_document(store, entry)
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
        texts = [text for entry in entries for text in entry.searched()]
        store.add_block(entries, encode(texts), digests)
    store.erase_discarded()
    _compact_blocks(store)
    return changes


def sync_store(store: IndexStore, encode: Encode, entries: Entries, size: int) -> Changes:
    """A file that cannot be read stays as it is. Only a passage whose text is new is encoded."""
    stale = store.fingerprints()
    digests = {stored.digest for stored in stale.values()}
    changed = []
    count = len(stale)
    kept = 0
    for entry in _check_unique_ids(entries):
        if not entry.passages:
            _check_same_document(store, entry._replace(source=None))
            continue
        digest = _digest(entry, size)
        earlier = stale.pop(entry.id, None)
        # Unrelated files share names, and unrelated tables share line numbers.
        is_the_same = earlier and earlier.source in (None, entry.source) and not entry.place
        kept += bool(digest in digests or is_the_same or _has_same_text(store, entry))
        if earlier and earlier.source != entry.source:
            store.set_source(entry.id, entry.source)
        if not earlier or earlier.digest != digest:
            changed.append(entry._replace(place=None))
    kept += _spare_unreadable(entries, stale)
    if kept < _LEAST_KEPT_SHARE * count:
        share = f"only {counted(kept, 'document')}" if kept else "no document"
        raise UserError(
            f"This would keep {share} of the index ({count:,}), so nothing was changed. Is a "
            "path mistyped? To add to the index, use --add. Or make a new index."
        )
    if stale:
        log.info(f"Removing the documents that the input lacks: {listed(sorted(stale))}")
    vectors = _EarlierVectors(store, [*stale, *(entry.id for entry in changed)], encode)
    return update_store(store, vectors, changed, stale, size)


def _spare_unreadable(entries: Entries, stale: dict[str, Fingerprint]) -> int:
    """Takes those files' documents out of `stale`, and returns how many there were."""
    count = len(stale)
    for path, name, may_hold_rows in entries.unreadable():
        inside = [each for each in stale if each.startswith(f"{name}/")] if path.is_dir() else []
        for each in [name, *inside]:
            stale.pop(each, None)
        if may_hold_rows:
            rows = sorted(each for each, stored in stale.items() if not stored.source)
            if rows:  # an index does not know which table a row came from
                raise UserError(
                    f"{path} cannot be read, and may hold the documents that the input lacks: "
                    f"{listed(rows)}. Nothing was changed. Mend it or leave it out, or first take "
                    "those documents out with --remove."
                )
    return count - len(stale)


def _check_same_document(store: IndexStore, entry: Entry) -> None:
    """Refuses an entry that would take a document's place by accident."""
    if entry.lacks_text_at and store.place(entry.id):
        raise UserError(
            f"{entry.lacks_text_at}: the row has no field of text, and would remove the document "
            f"{entry.id[:80]!r}. Nothing was changed. To remove a document, use --remove."
        )
    stored = store.fingerprint(entry.id) if entry.source else None
    is_another_file = stored and stored.source not in (None, entry.source)
    if is_another_file and not _has_same_text(store, entry):
        raise UserError(
            f"The index's {entry.id[:80]!r} came from another file of that name. Nothing was "
            "changed. To keep both, --sync the folder that holds both. If the file has only moved, "
            "--sync its new folder, or --remove it first."
        )


def _has_same_text(store: IndexStore, entry: Entry) -> bool:
    stored = store.entry(entry.id)
    return stored is not None and stored.text.split() == entry.text.split()


class _EarlierVectors:
    """Encodes, but takes a vector from a document that is about to go if it has the same text."""

    def __init__(self, store: IndexStore, leaving: Iterable[str], encode: Encode) -> None:
        self._encode = encode
        self._places = {}
        for block, number in filter(None, map(store.place, leaving)):
            stored = store.block(block)
            for place, text in enumerate(stored.entry(number).searched(), stored.firsts[number]):
                self._places[text] = stored, place

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        fresh = iter(self._encode([text for text in texts if text not in self._places]))
        places = map(self._places.get, texts)
        return np.stack([at[0].vectors[at[1]] if at else next(fresh) for at in places])


def _check_unique_ids(documents: Iterable[Entry]) -> Iterator[Entry]:
    seen = set()
    blank = []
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
            f"Left out {counted(len(blank), 'document')} without text: {listed(blank, 100)}. Any "
            "earlier text under the same id is removed."
        )


def _with_free_id(store: IndexStore, entry: Entry) -> Entry:
    """A line number says nothing about which document is meant, so it never replaces another."""
    numbered = (f"{entry.place}#{number}" for number in itertools.count(2))
    names = itertools.chain([entry.id, str(entry.place)], numbered)
    renamed = (entry._replace(id=name) for name in names)
    return next(each for each in renamed if not store.place(each.id) or _has_same_text(store, each))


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


def _compact_blocks(store: IndexStore) -> None:
    """Writes again the blocks that are mostly dead, and the newest if they are small and alike.

    Small blocks merge as the digits of a counter carry, so each passage is moved only a few times.
    """
    sizes = {}
    untidy = []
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
