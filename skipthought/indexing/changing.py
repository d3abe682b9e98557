"""Makes an index, and changes one."""

from __future__ import annotations

import itertools
import os
from pathlib import Path
from typing import Any, Iterable, Iterator, Sequence

from skipthought.corpus.documents import NoId
from skipthought.files.records import NotATable
from skipthought.files.writing import atomic_folder, names_in
from skipthought.indexing.folder import IndexFolder, is_index, new_head
from skipthought.model import Model, bundles_of
from skipthought.retrieval.file_ids import FileIds, storable
from skipthought.retrieval.sources import Documents, DocumentSource, Reading
from skipthought.retrieval.updating import Encode, synchronize, update
from skipthought.storage.index_blocks import Entry
from skipthought.storage.index_store import MODEL_FOLDER, IndexStore, new_store
from skipthought.storage.saving import save_bundles
from skipthought.system.console import listed, log
from skipthought.system.errors import UserError, check_choice


def build(model: Model, documents: Documents, reading: Reading, folder: Path) -> None:
    with atomic_folder(folder) as partial:
        with new_store(partial, new_head(model)) as store:
            source = DocumentSource(documents, reading, FileIds(store))
            update(store, _as_documents(model), source, (), source.reading.passage_size)
            store.head.reading = source.reading._asdict()
            _note_fields(store, source, reading._asdict())
        save_bundles(bundles_of(model), partial / MODEL_FOLDER)
        check_free(folder)  # another process may have been quicker


def change(
    folder: IndexFolder, added: Documents, removed: Iterable[Any], options: dict[str, Any]
) -> None:
    """Removes and adds in one step."""
    with folder.changing() as (store, model):
        source, entries = _added(added, store, _given(options))
        names = [storable(str(each)) for each in removed]
        changes = update(store, _as_documents(model), entries, names, source.reading.passage_size)
        _note_fields(store, source, options, store.head.reading.get("fields") or ())
    log.info(changes)


def sync(folder: IndexFolder, documents: Documents, options: dict[str, Any]) -> None:
    with folder.changing() as (store, model):
        reading = Reading(**{**store.head.reading, **_given(options)})
        source = DocumentSource(documents, reading, FileIds(store))
        changes = synchronize(store, _as_documents(model), source)
        store.head.reading = source.reading._asdict()
        _note_fields(store, source, options)
    log.info(changes)


def check_free(folder: Path) -> None:
    if is_index(folder):
        raise UserError(
            f"{folder} is an index already. Change it with --sync, --add or --remove, or choose "
            "another output."
        )
    if folder.exists() and (not folder.is_dir() or names_in(folder)):
        raise UserError(f"{folder} exists, and is not empty. Choose another output.")


def _added(
    documents: Documents, store: IndexStore, given: dict[str, Any]
) -> tuple[DocumentSource, Iterator[Entry]]:
    """Rows are read by the index's own fields of text and id if they have them."""
    stored = store.head.reading
    usual = {key: value for key, value in stored.items() if key in ("fields", "passage_size")}
    own = {key: value for key, value in stored.items() if key in ("text_field", "id_field")}
    if not isinstance(documents, (str, os.PathLike)) and not hasattr(documents, "items"):
        documents = list(documents)  # it may be read twice

    def opened(options: dict[str, Any]) -> tuple[DocumentSource, Iterator[Entry]]:
        source = DocumentSource(documents, Reading(**options), FileIds(store))
        entries = iter(source)
        return source, itertools.chain(list(itertools.islice(entries, 1)), entries)

    try:
        return opened({**usual, **own, **given})
    except (NoId, NotATable):
        return opened({**usual, **given})


def _note_fields(
    store: IndexStore, source: DocumentSource, options: dict[str, Any], kept: Sequence[str] = ()
) -> None:
    """A field that was asked for must exist, unless it was `kept` already. It is from then on."""
    if options.get("fields") is None:
        return
    known = {*source.fields_met, *kept}
    lacking = [name for name in source.reading.fields or () if name not in known]
    if lacking and store.head.documents:
        found = listed(sorted(source.fields_met), 20) or "none"
        raise UserError(
            f"No document has the field {lacking[0]!r}, of those given. They have {found}."
        )
    earlier = store.head.reading.get("fields") or ()
    store.head.reading["fields"] = list(dict.fromkeys([*earlier, *(source.reading.fields or ())]))


def _given(options: dict[str, Any]) -> dict[str, Any]:
    for name in options:
        check_choice("An option", name, Reading._fields)
    return {name: value for name, value in options.items() if value is not None}


def _as_documents(model: Model) -> Encode:
    return lambda texts: model.encode(texts, prompt_name="document")
