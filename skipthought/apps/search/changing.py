"""Makes an index, and changes one."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any, Iterable, Iterator

from skipthought.apps.search.blocks import Entry
from skipthought.apps.search.entries import Entries, IndexOptions
from skipthought.apps.search.folder import IndexFolder, is_index, new_head
from skipthought.apps.search.store import MODEL_FOLDER, IndexStore, new_store
from skipthought.apps.search.updating import sync_store, update_store
from skipthought.base.console import listed, log
from skipthought.base.errors import UserError, check_choice
from skipthought.base.schemas import as_list
from skipthought.base.writing import atomic_folder
from skipthought.documents.document import NoId, NotATable
from skipthought.documents.ids import storable
from skipthought.model.runtime import Runtime
from skipthought.model.storage.outputs import check_new_folder
from skipthought.model.storage.saving import save_bundles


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
            _check_fields(store, options, entries.fields_met)
        save_bundles(runtime.bundles, partial / MODEL_FOLDER)


def change_index(
    folder: IndexFolder, added: Any, removed: Iterable[Any], given: dict[str, Any]
) -> None:
    """Removes and adds in one step."""
    if isinstance(added, Iterator):
        added = list(added)  # it may be read twice
    with folder.changing() as (store, runtime):
        stored = store.head.reading
        usual = {key: stored[key] for key in stored.keys() & {"fields", "passage_size", "exclude"}}
        columns = {key: stored[key] for key in stored.keys() & {"text_field", "id_field"}}
        try:  # rows are read by the index's own fields of text and id, if they have them
            options, entries, rows = _open_entries(added, store, {**usual, **columns}, given)
        except (NoId, NotATable):
            options, entries, rows = _open_entries(added, store, usual, given)
        names = [storable(str(each)) for each in removed]
        changes = update_store(store, runtime.encode_documents, rows, names, options.passage_size)
        stored["exclude"] = options.exclude
        if given.get("fields") is not None:
            earlier = stored.get("fields") or []
            _check_fields(store, options, {*entries.fields_met, *earlier})
            stored["fields"] = list(dict.fromkeys([*earlier, *(options.fields or ())]))
    log.info(changes)


def sync_index(folder: IndexFolder, documents: Any, given: dict[str, Any]) -> None:
    with folder.changing() as (store, runtime):
        options = _merge_options(store.head.reading, given)
        entries = options.entries(documents, store)
        changes = sync_store(store, runtime.encode_documents, entries, options.passage_size)
        store.head.reading = options._asdict()
        if given.get("fields") is not None:
            _check_fields(store, options, entries.fields_met)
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


def _check_fields(store: IndexStore, options: IndexOptions, found: set[str]) -> None:
    lacking = [name for name in options.fields or () if name not in found]
    if lacking and store.head.documents:
        raise UserError(
            f"No document has the field {lacking[0]!r}, of those given. They have "
            f"{listed(sorted(found), 20) or 'none'}."
        )
