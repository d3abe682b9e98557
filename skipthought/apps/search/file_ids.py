"""The ids of files, which stay the same however a file is next given."""

from __future__ import annotations

import hashlib
import itertools
import os
from pathlib import Path
from typing import Mapping

from skipthought.apps.search.store import IndexStore
from skipthought.documents.files import LEE
from skipthought.documents.ids import file_id, storable

_IDS_TO_TRY = 50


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
        """For files that have moved since they were indexed, and for an index of format 1."""
        if folder not in self._inferred:
            paths = (folder / name for name in self._some_ids if not os.path.isabs(name))
            self._inferred[folder] = 2 * sum(map(os.path.isfile, paths)) > len(self._some_ids)
        return self._inferred[folder]


def _digest(path: Path) -> bytes:
    return hashlib.blake2b(os.fsencode(path), digest_size=12).digest()
