"""The ids of files, which stay the same however a file is next given."""

from __future__ import annotations

import hashlib
import itertools
import os
from pathlib import Path
from typing import Mapping

from skipthought.apps.search.store import IndexStore
from skipthought.documents.files import LEE

_IDS_TO_TRY = 50


class FileIds:
    """An index keeps only digests of paths, so it says nothing of the machine that made it."""

    def __init__(self, store: IndexStore | None = None) -> None:
        self._store = store
        self._folders = store.head.folders if store else []  # which a change adds to
        self._known_folders = set(self._folders)
        self._by_source: dict[bytes, str] = {}
        self._some_ids: list[str] = []
        self._inferred: dict[Path, bool] = {}

    def name_files(self, files: Mapping[Path, str]) -> dict[Path, str]:
        """Each file comes with the path, folder or glob that led to it."""
        if files and self._store and not self._by_source:
            self._by_source = self._store.ids_by_source()
            ids = list(self._by_source.values()) or self._store.some_ids(_IDS_TO_TRY)
            self._some_ids = ids[:: len(ids) // _IDS_TO_TRY + 1]
        names = {}
        for given, found in itertools.groupby(files, files.__getitem__):
            folder = Path(os.path.realpath(given)) if os.path.isdir(given) else None
            if folder:
                root = self._root_of(folder) or folder
                if _digest(root).hex() not in self._folders:
                    self._folders.append(_digest(root).hex())
            for file in found:
                if folder:
                    name = (folder / file.relative_to(given)).relative_to(root)
                else:
                    parent = file.parent.resolve()
                    known = self._root_of(parent)
                    name = (parent / file.name).relative_to(known) if known else file
                spelt = LEE if given == LEE else storable(name.as_posix())
                names[file] = self._by_source.get(source_of(file), spelt)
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


def source_of(file: Path) -> bytes:
    return _digest(file.resolve())


def storable(text: str) -> str:
    """SQLite takes only what UTF-8 can spell, which leaves out half of a surrogate pair."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def _digest(path: Path) -> bytes:
    return hashlib.blake2b(os.fsencode(path), digest_size=12).digest()
