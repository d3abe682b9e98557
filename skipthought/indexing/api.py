"""`Index`, `index` and `load_index`."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterable

from skipthought.files.reading import PathLike
from skipthought.indexing.changing import build, change, check_free, sync
from skipthought.indexing.folder import IndexFolder
from skipthought.indexing.searching import log_if_nothing, search, stored_document
from skipthought.model import Model, as_model, checked_texts
from skipthought.results import Hit, StoredDocument
from skipthought.retrieval.file_ids import storable
from skipthought.retrieval.filters import conditions_in
from skipthought.retrieval.marking import QueryWords
from skipthought.retrieval.passages import PASSAGE_SIZE
from skipthought.retrieval.ranking import Mode
from skipthought.retrieval.sources import Documents, Reading
from skipthought.storage.run import check_not_a_runs_own
from skipthought.system.console import showing_log
from skipthought.system.errors import UserError

DUPLICATE_THRESHOLD = 0.95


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
        return self._folder.model()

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

        `mode` is "vectors" for the cosine, "bm25" (or "words"), or "hybrid" for both. The hybrid
        leaves out documents that have nothing to do with the query. `where` has conditions that a
        document must meet, such as "team=billing". `offset` passes over that many of the best.
        """
        texts, conditions, hits = checked_texts(queries), conditions_in(where), []
        for found, query in zip(
            search(self._folder.state(), texts, top, offset, mode, conditions), texts
        ):
            log_if_nothing(query, found, conditions)
            hits.append(found.hits)
        return hits

    def missing_words(self, query: str) -> list[str]:
        """Returns the words of a query that no document holds, in any of their forms."""
        (text,) = checked_texts([query])
        return QueryWords(self._folder.state().snapshot, text).missing

    def ids(self) -> list[str]:
        """Returns the ids of all the documents, sorted."""
        return sorted(header[0] for header in self._folder.state().snapshot.headers() if header)

    def get(self, id: Any) -> StoredDocument | None:
        """Returns the document with that id, or None if there is none."""
        return stored_document(self._folder.state(), storable(str(id)))

    @showing_log()
    def add(self, documents: Documents, **options: Any) -> None:
        """Adds documents, and replaces those with the same ids. It takes what `index` takes."""
        change(self._folder, documents, (), options)

    @showing_log()
    def remove(self, ids: str | int | Iterable[Any]) -> None:
        """Removes the documents with these ids. If one is not there, it removes none."""
        is_one = isinstance(ids, str) or not isinstance(ids, Iterable)
        change(self._folder, {}, [ids] if is_one else ids, {})  # type: ignore[arg-type]

    @showing_log()
    def sync(self, documents: Documents, **options: Any) -> None:
        """Adds, replaces and removes, so that the index holds just these documents.

        It takes what `index` takes. An option that is left out stays as the index has it.
        """
        sync(self._folder, documents, options)

    def duplicates(self, threshold: float = DUPLICATE_THRESHOLD) -> list[list[str]]:
        """Returns groups of ids, the largest first.

        A pair must have at least this cosine, and share at least half that share of its words. From
        the default threshold up, short texts must have the same words.
        """
        return [[each.entry.id for each in group] for group in duplicates_in(self, threshold)]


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
    fields: str | Iterable[str] | None = None,
    passage_size: int = PASSAGE_SIZE,
) -> Index:
    """Makes a new index in the folder `output`.

    `documents` is paths in any format that a corpus can have, a list of texts, or a mapping from
    ids to texts or to rows such as {"text": "…", "title": "…"}. A row's id is its id field or
    else its line number, and a file's is its relative path. `fields` names the fields to keep
    beside the title and `url`. `passage_size` is in characters.
    """
    folder = Path(output).expanduser()
    check_free(folder)
    check_not_a_runs_own(folder)
    reading = Reading(text_field, id_field, format, encoding, fields, passage_size)
    build(as_model(model), documents, reading, folder)
    return Index(folder)


def load_index(path: PathLike) -> Index:
    """Opens the folder that `index` made."""
    return Index(path)


def folder_of(index: Index) -> IndexFolder:
    """For the rest of this package."""
    return index._folder


def duplicates_in(index: Index, threshold: float) -> list[list[Any]]:
    """For the rest of this package: each document with its text and its cosine."""
    from skipthought.retrieval.duplicates import duplicate_groups  # SciPy is slow to import

    if not 0 < threshold <= 1:
        raise UserError(f"threshold cannot be {threshold}. Give a cosine above 0, up to 1.")
    return duplicate_groups(index._folder.state().snapshot, threshold)
