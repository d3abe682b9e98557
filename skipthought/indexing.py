"""An index: documents that can be searched, changed and moved, with their own copy of a model."""

from __future__ import annotations

import os
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Iterable, Iterator

from skipthought.corpus.sources import INDEX_DATABASE
from skipthought.files.reading import PathLike, in_chunks
from skipthought.files.writing import atomic_folder, names_in
from skipthought.model import Model, as_model, bundles_of, check_count, checked_texts, knows, load
from skipthought.results import Hit
from skipthought.retrieval.scoring import MODES, Mode, Snapshot
from skipthought.retrieval.sources import Documents, Identified, identified, storable
from skipthought.retrieval.updating import Encode, update
from skipthought.storage.index_store import MODEL_FOLDER, IndexStore
from skipthought.storage.run import check_not_a_runs_own
from skipthought.storage.saving import save_bundles
from skipthought.system.console import log, showing_log
from skipthought.system.errors import UserError, check_choice

DUPLICATE_THRESHOLD = 0.95
_SCORES_AT_ONCE = 1 << 24


class Index:
    """Documents to search. Get one from `skipthought.index` or `skipthought.load_index`.

    It always answers from the folder's latest state, and several threads may use it.
    """

    def __init__(self, path: PathLike) -> None:
        self._folder, self._lock = Path(path).expanduser().absolute(), threading.RLock()
        if not is_index(self._folder):
            problem = "is not an index" if self._folder.exists() else "does not exist"
            raise UserError(f"{path} {problem}. Make one with `skipthought index`.")
        self._open()

    def __len__(self) -> int:
        """The number of documents."""
        with self._latest(), self._store.reading():
            return self._store.document_count()

    @property
    def model(self) -> Model:
        """The index's own copy of the model."""
        with self._latest():
            return self._model

    def search(
        self, queries: str | Iterable[str], *, top: int = 10, mode: Mode = "hybrid"
    ) -> list[list[Hit]]:
        """Returns, for each query, the best documents, each with its best passage.

        `mode` is "vectors" for the cosine, "bm25" (or "words"), or "hybrid" for both. A query that
        shares nothing with the model or the documents gets no hits.
        """
        check_count("top", top)
        check_choice("mode", mode, MODES)
        texts, found = checked_texts(queries), []
        with self._reading() as snapshot:
            for chunk in in_chunks(texts, max(1, _SCORES_AT_ONCE // max(1, snapshot.passages))):
                found += self._search(snapshot, chunk, top, mode)
        return found

    @showing_log()
    def add(self, documents: Documents, **options: Any) -> None:
        """Adds documents, and replaces those with the same ids. It takes what `index` takes."""
        change_index(self, identified(documents, **options), ())

    @showing_log()
    def remove(self, ids: str | Iterable[Any]) -> None:
        """Removes the documents with these ids. If one is not there, it removes none."""
        change_index(self, (), [ids] if isinstance(ids, str) else ids)

    def duplicates(self, threshold: float = DUPLICATE_THRESHOLD) -> list[list[str]]:
        """Returns groups of ids whose vectors have at least this cosine, the largest first."""
        from skipthought.retrieval.duplicates import duplicate_groups  # SciPy is slow to import

        if not 0 < threshold <= 1:
            raise UserError(f"threshold cannot be {threshold}. Give a cosine above 0, up to 1.")
        with closing(IndexStore(self._folder)) as store, store.reading():
            return duplicate_groups(store, threshold)

    def _search(
        self, snapshot: Snapshot, texts: list[str], top: int, mode: Mode
    ) -> list[list[Hit]]:
        all_cosines = None
        if mode in ("hybrid", "vectors"):
            all_cosines = snapshot.cosines(self._model.encode(texts, prompt_name="query"))
        found: list[list[Hit]] = []
        for place, text in enumerate(texts):
            bm25 = snapshot.bm25(text)
            if not bm25.any() and not (
                all_cosines is not None and snapshot.passages and knows(self._model, text)
            ):
                log.warning(f"nothing matches {text[:80]!r}: none of its words is known here.")
                found.append([])
            elif all_cosines is None:
                found.append(snapshot.hits(bm25, top, least=0))
            else:
                cosines = all_cosines[place]
                scores = cosines if mode == "vectors" else snapshot.hybrid(cosines, bm25)
                found.append(snapshot.hits(scores, top))
        return found

    def _open(self) -> None:
        identity, store = (self._folder / INDEX_DATABASE).stat(), IndexStore(self._folder)
        self._model = load(self._folder / MODEL_FOLDER)
        self._identity, self._store, self._changes = identity, store, -1
        self._snapshot: Snapshot | None = None

    @contextmanager
    def _latest(self) -> Iterator[None]:
        with self._lock:
            with suppress(FileNotFoundError):  # another index may have taken this one's place
                if not os.path.samestat(self._identity, (self._folder / INDEX_DATABASE).stat()):
                    self._open()
            yield

    @contextmanager
    def _reading(self) -> Iterator[Snapshot]:
        with self._latest(), self._store.reading() as changes:
            if not self._snapshot or changes != self._changes:
                self._snapshot, self._changes = Snapshot(self._store, self._snapshot), changes
            yield self._snapshot


@showing_log()
def index(
    model: Model | PathLike,
    documents: Documents,
    output: PathLike,
    *,
    text_field: str | Iterable[str] = "text",
    id_field: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
) -> Index:
    """Makes a new index in the folder `output`.

    `documents` is a mapping from ids to texts, or paths in any format that a corpus can have. A
    document's id is then its id field, or else its file's relative path or its line number.
    """
    folder = Path(output).expanduser()
    _check_free(folder)
    check_not_a_runs_own(folder)
    loaded, texts = as_model(model), identified(documents, text_field, id_field, format, encoding)
    with atomic_folder(folder) as partial:
        with closing(IndexStore(partial, is_new=True)) as store:
            update(store, _as_documents(loaded), texts)
            store.share()
        save_bundles(bundles_of(loaded), partial / MODEL_FOLDER)
        _check_free(folder)  # another process may have been quicker
    return Index(folder)


def load_index(path: PathLike) -> Index:
    """Opens the folder that `index` made."""
    return Index(path)


def is_index(path: PathLike) -> bool:
    return (Path(path).expanduser() / INDEX_DATABASE).is_file()


def change_index(index: Index, added: Iterable[Identified], removed: Iterable[Any]) -> None:
    """For the rest of this package: removes and adds in one step."""
    # On a connection of its own, so that searches go on meanwhile.
    with closing(IndexStore(index._folder)) as store:
        names = [storable(str(each)) for each in removed]
        log.info(update(store, _as_documents(index.model), added, names))


def telling_terms(index: Index, terms: Iterable[str], most_common: float) -> set[str]:
    """For the rest of this package: those that at most that share of the passages hold."""
    with index._reading() as snapshot:
        return {term for term in terms if snapshot.share_with(term) <= most_common}


def _as_documents(model: Model) -> Encode:
    return lambda texts: model.encode(texts, prompt_name="document")


def _check_free(folder: Path) -> None:
    if is_index(folder):
        raise UserError(
            f"{folder} is an index already. Change it with --add or --remove, or choose another "
            "output."
        )
    if folder.exists() and (not folder.is_dir() or names_in(folder)):
        raise UserError(f"{folder} exists, and is not empty. Choose another output.")
