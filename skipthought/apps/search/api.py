"""`Index`, `index` and `load_index`."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterable

from skipthought.apps.search.changing import build_index, change_index, check_free, sync_index
from skipthought.apps.search.duplicates import DUPLICATE_THRESHOLD, duplicate_groups
from skipthought.apps.search.entries import PASSAGE_SIZE, IndexOptions
from skipthought.apps.search.filters import conditions_in
from skipthought.apps.search.folder import IndexFolder
from skipthought.apps.search.query_words import QueryWords
from skipthought.apps.search.ranking import Mode
from skipthought.apps.search.searching import (
    log_if_nothing,
    named_documents,
    search_state,
    stored_document,
    without_names,
)
from skipthought.base.console import showing_log
from skipthought.base.reading import PathLike
from skipthought.documents.given import checked_texts
from skipthought.documents.reading import storable
from skipthought.model.api import Model, as_runtime
from skipthought.results import Hit, StoredDocument


class Index:
    """Documents to search. Get one from `skipthought.index` or `skipthought.load_index`.

    It always answers from the folder's latest state, and several threads may use it.
    """

    def __init__(self, path: PathLike) -> None:
        self._folder = IndexFolder(path)

    def __len__(self) -> int:
        """The number of documents."""
        return self._folder.document_count()

    @property
    def model(self) -> Model:
        """The index's own copy of the model."""
        return Model.running(self._folder.runtime())

    def search(
        self,
        queries: str | Iterable[str],
        *,
        top: int = 10,
        mode: Mode = "hybrid",
        where: str | Iterable[str] = (),
        offset: int = 0,
    ) -> list[list[Hit]]:
        """Returns, for each query, the best documents, each with its best passage.

        `mode` is "vectors" for the cosine, "bm25", or "hybrid" for both. The hybrid
        leaves out documents that have nothing to do with the query. `where` has conditions that a
        document must meet, such as "team=billing". With an empty query, it lists those documents.
        `offset` passes over that many of the best.
        """
        texts = list(checked_texts(queries))
        conditions = conditions_in(where)
        hits = []
        state = self._folder.state()
        for found, query in zip(search_state(state, texts, top, offset, mode, conditions), texts):
            log_if_nothing(query, found, conditions)
            hits.append(found.hits)
        return hits

    def missing_words(self, query: str) -> list[str]:
        """Returns the words of a query that no document holds, in any of their forms."""
        (text,) = checked_texts([query])
        snapshot = self._folder.state().snapshot
        return QueryWords(snapshot, without_names(text, named_documents(snapshot, text))).missing

    def ids(self) -> list[str]:
        """Returns the ids of all the documents, sorted."""
        return sorted(header[0] for header in self._folder.state().snapshot.headers() if header)

    def get(self, id: Any) -> StoredDocument | None:
        """Returns the document with that id, or None if there is none."""
        return stored_document(self._folder.state(), storable(str(id)))

    @showing_log()
    def add(self, documents: Any, **options: Any) -> None:
        """Adds documents, and replaces those with the same ids. It takes what `index` takes."""
        change_index(self._folder, documents, (), options)

    @showing_log()
    def remove(self, ids: str | int | Iterable[Any]) -> None:
        """Removes the documents with these ids. If one is not there, it removes none."""
        is_one = isinstance(ids, str) or not isinstance(ids, Iterable)
        change_index(self._folder, {}, [ids] if is_one else ids, {})  # type: ignore[arg-type]

    @showing_log()
    def sync(self, documents: Any, **options: Any) -> None:
        """Adds, replaces and removes, so that the index holds just these documents.

        It takes what `index` takes. An option that is left out stays as the index has it.
        """
        sync_index(self._folder, documents, options)

    def duplicates(self, threshold: float = DUPLICATE_THRESHOLD) -> list[list[str]]:
        """Returns groups of ids, the largest first.

        A pair must have at least this cosine, and share at least half that share of its words. From
        the default threshold up, short texts must have the same words.
        """
        groups = duplicate_groups(self._folder.state().snapshot, threshold)
        return [[each.entry.id for each in group] for group in groups]


@showing_log()
def index(
    model: Model | PathLike,
    documents: Any,
    output: PathLike,
    *,
    text_field: str | Iterable[str] | None = None,
    id_field: str | None = None,
    title_field: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    fields: str | Iterable[str] | None = None,
    passage_size: int = PASSAGE_SIZE,
    exclude: str | Iterable[str] = (),
) -> Index:
    """Makes a new index in the folder `output`.

    `documents` is a path, a list of `Path` objects or of texts, a data frame, or a mapping from ids
    to texts or to rows such as {"text": "…", "title": "…"}. The options are those of `skipthought
    index --help`, and `fields` are the ones to keep.
    """
    folder = Path(output).expanduser()
    check_free(folder)
    options = (text_field, id_field, title_field, format, encoding, fields, passage_size, exclude)
    build_index(as_runtime(model), documents, dict(zip(IndexOptions._fields, options)), folder)
    return Index(folder)


def load_index(path: PathLike) -> Index:
    """Opens the folder that `index` made."""
    return Index(path)
