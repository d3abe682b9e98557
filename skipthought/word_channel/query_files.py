"""`data.queries`: people's own queries, each with the documents that answered it."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, Iterable, NamedTuple

from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.base.reading import Reservoir
from skipthought.config.schema import DataConfig
from skipthought.documents.judgements import read_judgements

MAX_ANSWER_CHARACTERS = 200_000_000
_MOST_OTHER_DOCUMENTS = 20_000  # of those that answer no query, as wrong answers


class Queries(NamedTuple):
    texts: list[str]
    answers: list[list[int]]  # each query's documents
    documents: list[str]
    unknown_ids: list[str]


def read_queries(data: DataConfig, documents: Callable[[], Iterable[tuple[str, str]]]) -> Queries:
    """`documents` reads the corpus's ids and texts."""
    ids = {name for name, _ in documents()}
    judgements = read_judgements(Path(data.queries or ""), data.encoding, ids)
    asked = {query: [n for n in gains if gains[n] > 0] for query, gains in judgements.items()}
    wanted = {name for names in asked.values() for name in names}
    answers: dict[str, str] = {}
    others = Reservoir(_MOST_OTHER_DOCUMENTS)
    characters = 0
    for name, text in documents():
        if name in answers:
            raise UserError(f"data.queries: two documents have the id {name[:80]!r}.")
        if name not in wanted:
            others.add(text)
            continue
        answers[name] = text
        characters += len(text)
        if characters > MAX_ANSWER_CHARACTERS:
            raise UserError(
                f"data.queries: their documents are over the limit of {MAX_ANSWER_CHARACTERS:,} "
                "characters. Give a sample of the queries."
            )
    unknown = sorted(wanted - answers.keys())
    if not answers:
        raise UserError(
            f"data.queries: no id, such as {listed(unknown, 1)}, is that of a document. Theirs are "
            f"such as {listed(sorted(ids), 1)}. Name the corpus's field of ids with data.id_field."
        )
    if unknown:
        log.warning(
            f"data.queries: left out {counted(len(unknown), 'id')} that no document with text has: "
            + listed(unknown)
        )
    places = {name: place for place, name in enumerate(answers)}
    known = {query: [places[n] for n in names if n in places] for query, names in asked.items()}
    texts = [query for query in known if known[query]]
    all_documents = [*answers.values(), *others.items]
    return Queries(texts, [known[query] for query in texts], all_documents, unknown)
