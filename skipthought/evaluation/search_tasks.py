"""Search tasks: a folder in BEIR's layout, or a table of queries beside its documents."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Callable, Dict, Iterable

from skipthought.corpus.contexts import PassageCheck
from skipthought.evaluation.ranking import SearchTask
from skipthought.evaluation.tasks import as_number
from skipthought.files.records import Fields, format_by_suffix, read_records, text_of
from skipthought.retrieval.sources import identified
from skipthought.system.console import counted, log
from skipthought.system.errors import UserError

PASSAGES, PAIRS = "Passages", "Pairs"
MAX_CHARACTERS = 200_000_000
_DOCUMENT_NAMES = ("corpus", "documents", "docs")
_ID_COLUMNS = ("relevant_id", "relevant id", "relevant", "document_id", "doc_id", "id")

Judgements = Dict[str, Dict[str, float]]  # by the query's id, and then by the document's
Readers = Dict[str, Callable[[bool], "SearchTask | None"]]  # each takes whether to use dev


def check_task(check: PassageCheck) -> SearchTask:
    gains = [{answer: 1.0} for answer in check.answers]
    return SearchTask(PASSAGES, check.passages, check.queries, gains)


def search_tasks(folder: Path, encoding: str) -> tuple[Readers, list[Path]]:
    """The tasks in a folder and in its subfolders, and the files that they take for their own."""
    readers: Readers = {}
    used = []
    for place in (folder, *sorted(filter(Path.is_dir, folder.iterdir()))):
        documents = [path for name in _DOCUMENT_NAMES for path in _named(place, name)]
        if documents and (place / "qrels").is_dir():
            readers[place.resolve().name] = partial(_read_beir, place, documents[0], encoding)
            continue
        tables = [file for file in sorted(place.iterdir()) if _lists_queries(file, encoding)]
        if tables and not documents:
            raise UserError(
                f"{tables[0]} lists queries, but their documents are not beside it. Name them "
                "documents.csv or documents.jsonl, or put them in a folder named documents."
            )
        for table in tables:
            name = table.stem if place == folder or len(tables) > 1 else place.name
            readers[name] = partial(_read_table, name, table, documents[0], encoding)
            used += [table, documents[0]]
    return readers, used


def _read_beir(folder: Path, documents: Path, encoding: str, dev: bool) -> SearchTask | None:
    path = folder / "qrels" / f"{'dev' if dev else 'test'}.tsv"
    if dev and not path.exists():
        return None
    judgements: Judgements = {}
    columns = ["query-id", "corpus-id", "score"]
    for number, row in read_records(path, Fields(columns, None, encoding)):
        query, document, gain = (row.get(name, "").strip() for name in columns)
        if as_number(gain) is None:
            raise UserError(f"{path}, line {number}: the score {gain[:60]!r} is not a number.")
        judgements.setdefault(query, {})[document] = as_number(gain) or 0.0
    file, fields = folder / "queries.jsonl", Fields(["text"], None, encoding)
    rows = read_records(file, fields)
    queries = {str(row[1].get("_id")): text_of(file, row, fields) for row in rows}
    missing = [query for query in judgements if query not in queries]
    if missing:
        raise UserError(f"{path} names the query {missing[0][:60]!r}, which {file} lacks.")
    return _task(folder.resolve().name, _documents(documents, encoding), queries, judgements)


def _read_table(name: str, path: Path, documents: Path, encoding: str, dev: bool) -> SearchTask:
    """A query with several relevant documents has a row for each."""
    judgements: Judgements = {}
    for number, row in read_records(path, Fields(["query"], None, encoding)):
        query, document = row.get("query", "").strip(), _relevant_id(row)
        if query and document:
            judgements.setdefault(query, {})[document] = 1.0
        elif query or document:
            raise UserError(f"{path}, line {number}: a cell is empty. Fill it, or remove the row.")
    queries = {query: query for query in judgements}
    return _task(name, _documents(documents, encoding), queries, judgements)


def _task(
    name: str, documents: dict[str, str], queries: dict[str, str], judgements: Judgements
) -> SearchTask:
    places = {key: place for place, key in enumerate(documents)}
    lacking: set[str] = set()
    texts: list[str] = []
    gains, itself = [], {}
    for query, judged in judgements.items():
        relevant = [key for key, gain in judged.items() if gain > 0]
        if not relevant:
            continue
        # Some sets number their queries and their documents alike, so an equal id is not enough.
        is_a_document = _squeezed(queries[query]) in _squeezed(documents.get(query, ""))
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
    return SearchTask(name, list(documents.values()), texts, gains, itself)


def _documents(path: Path, encoding: str) -> dict[str, str]:
    """By their ids. A file's id is its path inside the folder."""
    format = format_by_suffix(path) or (None if path.is_dir() else "documents")
    documents, size = {}, 0
    for key, text, _ in identified(path, "text", None, format, encoding, optional=["title"]):
        if key in documents:
            raise UserError(f"{path}: the id {key[:60]!r} is used twice.")
        documents[key] = text
        size += len(documents[key])
        if size > MAX_CHARACTERS:
            raise UserError(
                f"{path} is over the limit of {MAX_CHARACTERS:,} characters for a task. Evaluate "
                "on a sample of it."
            )
    return documents


def _lists_queries(file: Path, encoding: str) -> bool:
    if file.is_file() and format_by_suffix(file) == "csv" and not file.name.startswith((".", "~$")):
        with suppress(UserError, StopIteration):
            _, row = next(read_records(file, Fields(["query"], "", encoding)))
            return "label" not in row and any(name in row for name in _ID_COLUMNS)
    return False


def _relevant_id(row: dict[str, str]) -> str:
    return next((row[name].strip() for name in _ID_COLUMNS if name in row), "")


def _named(folder: Path, name: str) -> Iterable[Path]:
    return sorted(path for path in folder.iterdir() if path.name.split(".")[0].lower() == name)


def _squeezed(text: str) -> str:
    return "".join(text.split())
