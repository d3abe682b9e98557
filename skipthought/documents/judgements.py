"""A table of queries, each beside the id of a document that answers it."""

from __future__ import annotations

import itertools
from contextlib import suppress
from pathlib import Path
from typing import Container, Dict, Iterator

from skipthought.base.console import listed, log
from skipthought.base.errors import UserError
from skipthought.documents.document import Document, Reading, as_number, column_key
from skipthought.documents.reading import read
from skipthought.documents.tables import id_in

MAX_ROWS = 1_000_000
_ID_COLUMNS = {
    *("relevantid", "relevantdoc", "relevantdocid", "relevantdocument", "relevantdocumentid"),
    *("documentid", "docid", "corpusid", "answerid"),
}
_GAIN_COLUMNS = {"score", "relevance", "relevant", "isrelevant", "gain", "grade", "rating", "rel"}
_WORDS_AS_GAINS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
Judgements = Dict[str, Dict[str, float]]  # each gain, by the query and then by the document's id


def read_judgements(path: Path, encoding: str, known_ids: Container[str]) -> Judgements:
    """A query with several relevant documents has a row for each."""
    rows = list(itertools.islice(_read_rows(path, encoding), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise UserError(f"{path} is over the limit of {MAX_ROWS:,} rows. Give a sample.")
    if not rows:
        raise UserError(f"{path} holds no queries.")
    id_column, gain_column = _columns(path, rows, known_ids)
    judgements: Judgements = {}
    for row in rows:
        query = " ".join(row.text.split())
        document = id_in(row.fields, id_column, row.place)
        if not query or not document:
            raise UserError(f"{row.place}: a cell is empty. Fill it, or remove the row.")
        judgements.setdefault(query, {})[document] = gain_in(row, gain_column) if gain_column else 1
    return judgements


def gain_in(row: Document, column: str) -> float:
    cell = row.cell(column)
    gain = _WORDS_AS_GAINS.get(cell.casefold(), as_number(cell))
    if gain is None:
        raise UserError(f"{row.place}: the {column} {cell[:60]!r} is not a number.")
    return gain


def lists_queries(file: Path, encoding: str) -> bool:
    with suppress(UserError, StopIteration):
        names = next(_read_rows(file, encoding)).fields
        others = (name for name in names if name != "document")
        has_ids = any(name == "id" or _may_name_a_document(name) for name in others)
        return "query" in names and "label" not in names and has_ids
    return False


def _read_rows(path: Path, encoding: str) -> Iterator[Document]:
    reading = Reading(["query"], encoding=encoding, plain_format="table", text_option=None)
    return (row for row in read(path, reading, is_logged=False) if any(row.fields.values()))


def _columns(path: Path, rows: list[Document], known_ids: Container[str]) -> tuple[str, str | None]:
    """The column of the document's id, and any that says how relevant it is."""
    names = list(dict.fromkeys(name for row in rows for name in row.fields))

    def holds(name: str, values: Container[str]) -> float:
        cells = (str(row.fields.get(name, "")).strip() for row in rows)
        return sum(cell in values or cell.casefold() in values for cell in cells) / len(rows)

    ids = [name for name in names if column_key(name) in _ID_COLUMNS]
    gains = [name for name in names if column_key(name) in _GAIN_COLUMNS]
    is_a_flag = "id" in names and holds("relevant", {"", "0", "1", *_WORDS_AS_GAINS}) == 1
    if not ids and "relevant" in gains and not is_a_flag:
        ids = ["relevant"]
        gains.remove("relevant")
    others = [name for name in names if name and name not in ("query", "id", *ids, *gains)]
    # A bare `id` may number the queries, so it counts only if no other column could be meant.
    if not ids and not any(_may_name_a_document(n) or holds(n, known_ids) > 0.5 for n in others):
        ids = [name for name in names if name == "id"]
    if len(ids) != 1 or len(gains) > 1:
        raise UserError(
            f"{path}: cannot tell which column names the document. The columns are "
            f"{listed(names, 20)}. Head it relevant_id, and at most one other column score."
        )
    if others:
        log.info(f"{path.name}: left out the columns {listed(others)}. Head any grades `score`")
    return ids[0], gains[0] if gains else None


def _may_name_a_document(column: str) -> bool:
    return column_key(column) in _ID_COLUMNS or column_key(column).startswith(("relevant", "doc"))
