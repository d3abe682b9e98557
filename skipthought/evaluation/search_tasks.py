"""Search tasks: a folder in BEIR's layout, or a table of queries beside its documents."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Dict, Iterable, Optional, Tuple

from skipthought.apps.search.blocks import Entry, Passage
from skipthought.apps.search.entries import Entries
from skipthought.base.console import counted, log
from skipthought.base.errors import UserError
from skipthought.corpus.holdout import PassageCheck
from skipthought.documents.document import Reading
from skipthought.documents.files import table_files
from skipthought.documents.judgements import Judgements, gain_in, lists_queries, read_judgements
from skipthought.documents.reading import read
from skipthought.evaluation.ranking import SearchTask
from skipthought.evaluation.tasks import TaskReader

PASSAGES = "Passages"
PAIRS = "Pairs"
MAX_CHARACTERS = 200_000_000
_DOCUMENT_NAMES = ("corpus", "documents", "docs")
_QRELS_COLUMNS = ("query-id", "corpus-id", "score")
Texts = Dict[str, Tuple[str, Optional[str]]]  # each one's text and title, by its id


def check_task(check: PassageCheck) -> SearchTask:
    gains = [{answer: 1.0} for answer in check.answers]
    return SearchTask(PASSAGES, check.passages, check.queries, gains)


def search_tasks(folder: Path, encoding: str) -> tuple[dict[str, TaskReader], list[Path]]:
    """The tasks in a folder and in its subfolders, and the files that they use."""
    readers: dict[str, TaskReader] = {}
    used = []

    def add(name: str, reader: TaskReader) -> None:
        if readers.setdefault(name, reader) is not reader:
            raise UserError(f"{folder} has two search tasks named {name}. Rename one.")

    for place in (folder, *sorted(filter(Path.is_dir, folder.iterdir()))):
        documents = [path for name in _DOCUMENT_NAMES for path in _paths_named(place, name)]
        is_beir = bool(documents) and (place / "qrels").is_dir()
        files = [] if is_beir else table_files(place)
        tables = [file for file in files if lists_queries(file, encoding)]
        if len(documents) > 1 and (is_beir or tables):
            raise UserError(
                f"{place} has both {documents[0].name} and {documents[1].name}. Keep only the one "
                "that holds the documents."
            )
        if is_beir:
            add(place.resolve().name, partial(_read_beir, place, documents[0], encoding))
            used += [documents[0], place / "queries.jsonl"]
        if tables and not documents:
            raise UserError(
                f"{tables[0]} lists queries, but their documents are not beside it. Name them "
                "documents.csv or documents.jsonl, or put them in a folder named documents."
            )
        for table in tables:
            name = table.stem if place == folder or len(tables) > 1 else place.name
            add(name, partial(_read_table, name, table, documents[0], encoding))
            used += [table, documents[0]]
    return readers, used


def _read_beir(folder: Path, documents: Path, encoding: str, dev: bool) -> SearchTask | None:
    path = folder / "qrels" / f"{'dev' if dev else 'test'}.tsv"
    if dev and not path.exists():
        return None
    reading = Reading(encoding=encoding, text_option=None)
    judgements: Judgements = {}
    for row in read(path, reading._replace(text_field=_QRELS_COLUMNS), "qrels", is_logged=False):
        if not row.is_blank:
            judged = judgements.setdefault(row.cell("query-id"), {})
            judged[row.cell("corpus-id")] = gain_in(row, "score")
    file = folder / "queries.jsonl"
    queries: dict[str, str] = {}
    for row in read(file, reading, "queries", is_logged=False):
        if queries.setdefault(row.id or "", row.text) != row.text:
            raise UserError(f"{row.place}: two queries have the id {row.id!r:.60}.")
    missing = [query for query in judgements if query not in queries]
    if missing:
        raise UserError(f"{path} names the query {missing[0][:60]!r}, which {file} lacks.")
    texts = _read_documents(documents, encoding)
    return _build_task(folder.resolve().name, texts, queries, judgements)


def _read_table(name: str, path: Path, documents: Path, encoding: str, dev: bool) -> SearchTask:
    texts = _read_documents(documents, encoding)
    judgements = read_judgements(path, encoding, texts)
    return _build_task(name, texts, {query: query for query in judgements}, judgements)


def _build_task(
    name: str, documents: Texts, queries: dict[str, str], judgements: Judgements
) -> SearchTask:
    places = {key: place for place, key in enumerate(documents)}
    lacking: set[str] = set()
    texts: list[str] = []
    gains = []
    itself = {}
    for query, judged in judgements.items():
        relevant = [key for key, gain in judged.items() if gain > 0]
        if not relevant:
            continue
        # Some sets number their queries and their documents alike, so an equal id is not enough.
        is_a_document = _unspaced(queries[query]) in _unspaced(documents.get(query, [""])[0])
        if query in documents and is_a_document and query not in relevant:
            itself[len(texts)] = places[query]
        lacking.update(key for key in relevant if key not in places)
        gains.append({places.get(key, -1 - rank): judged[key] for rank, key in enumerate(relevant)})
        texts.append(queries[query])
    if not any(place >= 0 for each in gains for place in each):
        raise UserError(
            f"{name}: no query names one of the documents as relevant. Their ids are such as "
            f"{', '.join(list(documents)[:3])[:100]}."
        )
    if lacking:
        log.warning(
            f"{name}: {counted(len(lacking), 'relevant document')}, such as {min(lacking)[:60]!r}, "
            "had no text or could not be found. They count as missed."
        )
    bodies, titles = zip(*documents.values())
    return SearchTask(name, list(bodies), texts, gains, itself, titles)


def _read_documents(path: Path, encoding: str) -> Texts:
    """A file's id is its path inside the folder."""
    documents = {}
    size = 0
    for entry in Entries(read(path, Reading(encoding=encoding, plain_format="documents"))):
        if entry.id in documents:
            raise UserError(f"{path}: the id {entry.id[:60]!r} is used twice.")
        (text,) = Entry(entry.id, [Passage(entry.text)], entry.title).searched()
        documents[entry.id] = text.strip(), entry.title
        size += len(text)
        if size > MAX_CHARACTERS:
            raise UserError(
                f"{path} is over the limit of {MAX_CHARACTERS:,} characters for a task. Evaluate "
                "on a sample of it."
            )
    return {key: document for key, document in documents.items() if document[0]}


def _paths_named(folder: Path, name: str) -> Iterable[Path]:
    return sorted(path for path in folder.iterdir() if path.name.split(".")[0].lower() == name)


def _unspaced(text: str) -> str:
    return "".join(text.split())
