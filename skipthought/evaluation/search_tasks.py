"""Search tasks: a folder in BEIR's layout, or a table of queries beside its documents."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Callable, Container, Dict, Iterable, Optional, Tuple

from skipthought.corpus.contexts import PassageCheck
from skipthought.evaluation.columns import column_key
from skipthought.evaluation.ranking import SearchTask
from skipthought.evaluation.tasks import as_number
from skipthought.files.formats import format_by_suffix, table_format
from skipthought.files.records import Fields, read_records, record_id, text_of
from skipthought.retrieval.sources import DocumentSource, Reading
from skipthought.storage.index_blocks import Entry, Passage
from skipthought.system.console import counted, listed, log
from skipthought.system.errors import UserError

PASSAGES, PAIRS = "Passages", "Pairs"
MAX_CHARACTERS = 200_000_000
_DOCUMENT_NAMES = ("corpus", "documents", "docs")
_ID_COLUMNS = {
    *("relevantid", "relevantdoc", "relevantdocid", "relevantdocument", "relevantdocumentid"),
    *("documentid", "docid", "corpusid", "answerid"),
}
_GAIN_COLUMNS = {"score", "relevance", "relevant", "isrelevant", "gain", "grade", "rating", "rel"}
_WORDS_AS_GAINS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
Texts = Dict[str, Tuple[str, Optional[str]]]  # each one's text and title, by its id
Judgements = Dict[str, Dict[str, float]]  # by the query's id, and then by the document's
Readers = Dict[str, Callable[[bool], "SearchTask | None"]]  # each takes whether to use dev


def check_task(check: PassageCheck) -> SearchTask:
    gains = [{answer: 1.0} for answer in check.answers]
    return SearchTask(PASSAGES, check.passages, check.queries, gains)


def search_tasks(folder: Path, encoding: str) -> tuple[Readers, list[Path]]:
    """The tasks in a folder and in its subfolders, and the files that they take for their own."""
    readers: Readers = {}
    used = []

    def add(name: str, reader: Callable[[bool], SearchTask | None]) -> None:
        if readers.setdefault(name, reader) is not reader:
            raise UserError(f"{folder} has two search tasks named {name}. Rename one.")

    for place in (folder, *sorted(filter(Path.is_dir, folder.iterdir()))):
        documents = [path for name in _DOCUMENT_NAMES for path in _named(place, name)]
        is_beir = bool(documents) and (place / "qrels").is_dir()
        tables = (
            [] if is_beir else [f for f in sorted(place.iterdir()) if _lists_queries(f, encoding)]
        )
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
    judgements: Judgements = {}
    columns = ["query-id", "corpus-id", "score"]
    for number, row in read_records(path, Fields(columns, None, encoding)):
        query, document, gain = (row.get(name, "").strip() for name in columns)
        if as_number(gain) is None:
            raise UserError(f"{path}, line {number}: the score {gain[:60]!r} is not a number.")
        judgements.setdefault(query, {})[document] = as_number(gain) or 0.0
    file, fields = folder / "queries.jsonl", Fields(["text"], None, encoding)
    queries: dict[str, str] = {}
    for record in read_records(file, fields):
        key, text = record_id(file, record) or "", text_of(file, record, fields)
        if queries.setdefault(key, text) != text:
            raise UserError(f"{file}, line {record[0]}: two queries have the id {key[:60]!r}.")
    missing = [query for query in judgements if query not in queries]
    if missing:
        raise UserError(f"{path} names the query {missing[0][:60]!r}, which {file} lacks.")
    return _task(folder.resolve().name, _documents(documents, encoding), queries, judgements)


def _read_table(name: str, path: Path, documents: Path, encoding: str, dev: bool) -> SearchTask:
    """A query with several relevant documents has a row for each."""
    judgements: Judgements = {}
    rows = list(read_records(path, Fields(["query"], None, encoding)))
    texts = _documents(documents, encoding)
    id_column, gain_column = _columns(path, [row for _, row in rows], texts)
    for number, row in rows:
        query, document = row.get("query", "").strip(), record_id(path, (number, row), id_column)
        cell = row.get(gain_column, "").strip() if gain_column else "1"
        gain = _WORDS_AS_GAINS.get(cell.casefold(), as_number(cell))
        if query and document and gain is not None:
            judgements.setdefault(query, {})[document] = gain
        elif query and document:
            raise UserError(f"{path}, line {number}: the {gain_column} {cell[:60]!r} is no number.")
        elif query or document:
            raise UserError(f"{path}, line {number}: a cell is empty. Fill it, or remove the row.")
    queries = {query: query for query in judgements}
    return _task(name, texts, queries, judgements)


def _columns(
    path: Path, rows: list[dict[str, str]], known_ids: Container[str]
) -> tuple[str, str | None]:
    """That of the document's id, and any that says how relevant it is."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    ids = [name for name in names if column_key(name) in _ID_COLUMNS]
    gains = [name for name in names if column_key(name) in _GAIN_COLUMNS]
    if not ids and "relevant" in gains:
        flags = {"", "0", "1", *_WORDS_AS_GAINS}
        if "id" not in names or any(
            row.get("relevant", "").strip().casefold() not in flags for row in rows
        ):
            ids = ["relevant"]
            gains.remove("relevant")
    others = [name for name in names if name and name not in ("query", "id", *gains)]
    rivals = [
        name
        for name in others
        if _may_name_a_document(name)
        or 2 * sum(row.get(name) in known_ids for row in rows) > len(rows)
    ]
    if not ids and not rivals:
        ids = [name for name in names if name == "id"]
    if len(ids) != 1 or len(gains) > 1:
        raise UserError(
            f"{path}: cannot tell which column names the document. The columns are "
            f"{listed(names, 20)}. Head it relevant_id, and at most one other column score."
        )
    unread = [name for name in others if name not in ids]
    if unread:
        log.info(f"{path.name}: left out the columns {listed(unread)}. Head any grades `score`")
    return ids[0], gains[0] if gains else None


def _task(
    name: str, documents: Texts, queries: dict[str, str], judgements: Judgements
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
        is_a_document = _squeezed(queries[query]) in _squeezed(documents.get(query, [""])[0])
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


def _documents(path: Path, encoding: str) -> Texts:
    """A file's id is its path inside the folder."""
    format = format_by_suffix(path) or (None if path.is_dir() else "documents")
    documents, size = {}, 0
    for entry in DocumentSource(
        path, Reading(format="documents" if format == "text" else format, encoding=encoding)
    ):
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


def _lists_queries(file: Path, encoding: str) -> bool:
    if file.is_file() and table_format(file) == "csv" and not file.name.startswith((".", "~$")):
        with suppress(UserError, StopIteration):
            _, row = next(read_records(file, Fields(["query"], "", encoding)))
            return "label" not in row and any(
                name == "id" or _may_name_a_document(name) for name in row if name != "document"
            )
    return False


def _may_name_a_document(column: str) -> bool:
    return column_key(column) in _ID_COLUMNS or column_key(column).startswith(("relevant", "doc"))


def _named(folder: Path, name: str) -> Iterable[Path]:
    return sorted(path for path in folder.iterdir() if path.name.split(".")[0].lower() == name)


def _squeezed(text: str) -> str:
    return "".join(text.split())
