"""Opens an index's folder: its latest state, with the model that it has."""

from __future__ import annotations

import threading
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, NamedTuple

from skipthought.apps.search.migrations import StoreOpener
from skipthought.apps.search.snapshot import Snapshot
from skipthought.apps.search.store import (
    MODEL_FOLDER,
    IndexHead,
    IndexStore,
    UnusableIndex,
    damaged,
    file_stamp,
)
from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike
from skipthought.documents.files import INDEX_DATABASE
from skipthought.model.runtime import Runtime, load_runtime
from skipthought.model.storage.manifest import WEIGHTS
from skipthought.text.stems import latin_language_of

_SETTLED_SECONDS = 3


class State(NamedTuple):
    runtime: Runtime
    snapshot: Snapshot


class IndexFolder:
    """Several threads may use it."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().absolute()
        self._lock = threading.RLock()
        if not is_index(self.path):
            problem = "is not an index" if self.path.exists() else "does not exist"
            raise UserError(f"{path} {problem}. Make one with `skipthought index`.")
        self._loaded: tuple[list[int], Runtime] | None = None
        self._state: State | None = None
        self._stamp: object = None  # of the files that `_state` was read from
        folder = self.path
        self._stores = StoreOpener(folder, lambda: new_head(_load_model(folder)))
        self.runtime()

    def runtime(self) -> Runtime:
        with self._lock, self._stores.reading() as store:
            return self._runtime_with(store.head.model)

    def document_count(self) -> int:
        with self._lock, self._stores.reading() as store:
            return store.head.documents

    def state(self) -> State:
        stamp = file_stamp(self.path)
        if self._state and stamp and stamp == self._stamp:  # which saves opening the database
            return self._state
        with self._lock, self._stores.reading() as store:
            earlier = self._state.snapshot if self._state else None
            if not self._state or store.head != self._state.snapshot.head:
                self._state = State(self._runtime_with(store.head.model), Snapshot(store, earlier))
            # A file's clock is coarse, so a second change soon after the first could go unseen.
            is_settled = all(time.time() - each[-1] / 1e9 > _SETTLED_SECONDS for each in stamp)
            self._stamp = stamp if is_settled else None
            return self._state

    @contextmanager
    def changing(self) -> Iterator[tuple[IndexStore, Runtime]]:
        with self._stores.changing() as store:
            yield store, self._runtime_with(store.head.model)

    def _runtime_with(self, checksums: list[int]) -> Runtime:
        """Loads it again if the one in memory has other weights."""
        with self._lock:
            if not self._loaded or self._loaded[0] != checksums:
                runtime = _load_model(self.path)
                self._loaded = _checksums(runtime), runtime
            if self._loaded[0] != checksums:
                raise damaged(self.path, "its model is not the one that its vectors came from")
            return self._loaded[1]


def is_index(path: PathLike) -> bool:
    return (Path(path).expanduser() / INDEX_DATABASE).is_file()


def new_head(runtime: Runtime) -> IndexHead:
    """The language comes from the model, so that no change to the documents can alter it."""
    bundle = runtime.bundles[0]
    lexicon = bundle.lexicon
    words = lexicon.terms.known if lexicon.terms else lexicon.vocabulary.words
    language = bundle.manifest.provenance.get("word_channel", {}).get("language")
    return IndexHead(model=_checksums(runtime), language=language or latin_language_of(words))


def _load_model(folder: Path) -> Runtime:
    try:
        return load_runtime(folder / MODEL_FOLDER)
    except UserError as error:
        raise UnusableIndex(f"Cannot use the index {folder}: {error}") from None


def _checksums(runtime: Runtime) -> list[int]:
    return [bundle.fingerprint()[WEIGHTS] for bundle in runtime.bundles]
