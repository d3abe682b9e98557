"""`data.queries`: people's own queries, each with the documents that answered it."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, NamedTuple

from skipthought.config.schema import DataConfig
from skipthought.files.reading import Reservoir
from skipthought.files.records import Fields, read_records, record_id, text_of
from skipthought.system.console import counted, listed, log
from skipthought.system.errors import UserError

MAX_QUERY_ROWS, MAX_ANSWER_CHARACTERS = 1_000_000, 200_000_000
_MOST_OTHER_DOCUMENTS = 20_000  # of those that answer no query, as wrong answers


class Queries(NamedTuple):
    texts: list[str]
    answers: list[list[int]]  # each query's documents
    documents: list[str]
    unknown_ids: list[str]


def read_queries(data: DataConfig, documents: Iterable[tuple[str, str]]) -> Queries:
    """`documents` are the corpus's ids and texts."""
    asked = _ids_by_query(Path(data.queries or ""), data.encoding)
    wanted = {name for names in asked.values() for name in names}
    answers: dict[str, str] = {}
    others, characters = Reservoir(_MOST_OTHER_DOCUMENTS), 0
    for name, text in documents:
        if name in answers:
            raise UserError(f"data.queries: two documents have the id {name[:80]!r}.")
        if name not in wanted:
            others.add((name, text))
            continue
        answers[name], characters = text, characters + len(text)
        if characters > MAX_ANSWER_CHARACTERS:
            raise UserError(
                f"data.queries: their documents are over the limit of {MAX_ANSWER_CHARACTERS:,} "
                "characters. Give a sample of the queries."
            )
    unknown = sorted(wanted - answers.keys())
    if not answers:
        raise UserError(
            f"data.queries: no id, such as {unknown[0][:60]!r}, is that of a document. Theirs are "
            f"such as {others.items[0][0][:60]!r}. Name the corpus's field of ids with "
            "data.id_field."
        )
    if unknown:
        log.warning(
            f"data.queries: left out {counted(len(unknown), 'id')} that no document with text has: "
            + listed(unknown)
        )
    places = {name: place for place, name in enumerate(answers)}
    known = {query: [places[n] for n in names if n in places] for query, names in asked.items()}
    texts = [query for query in known if known[query]]
    all_documents = [*answers.values(), *(text for _, text in others.items)]
    return Queries(texts, [known[query] for query in texts], all_documents, unknown)


def _ids_by_query(path: Path, encoding: str) -> dict[str, dict[str, None]]:
    fields = Fields(["query", "id"], None, encoding, "data.encoding")
    asked: dict[str, dict[str, None]] = {}
    for count, record in enumerate(read_records(path, fields), 1):
        if count > MAX_QUERY_ROWS:
            raise UserError(f"{path} is over the limit of {MAX_QUERY_ROWS:,} rows. Give a sample.")
        query = " ".join(text_of(path, record, fields._replace(texts=["query"])).split())
        name = record_id(path, record, "id")
        if query and name:
            asked.setdefault(query, {})[name] = None
        elif query or name:
            raise UserError(f"{path}, line {record[0]}: a row needs both a query and an id.")
    if not asked:
        raise UserError(f"data.queries: {path} holds no queries.")
    return asked
