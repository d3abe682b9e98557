"""Searches one state of an index."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Any, Iterator, NamedTuple, Sequence

from skipthought.results import Hit, StoredDocument
from skipthought.search.filters import Condition, spell_value
from skipthought.search.folder import State
from skipthought.search.marking import QueryWords
from skipthought.search.ranking import MODES, Mode, Query, rank_documents
from skipthought.system.console import listed, log
from skipthought.system.errors import check_choice, check_count


class Found(NamedTuple):
    hits: list[Hit]
    total: int
    words: QueryWords


def search_state(
    state: State,
    queries: Sequence[str],
    top: int,
    offset: int,
    mode: Mode,
    conditions: Sequence[Condition],
) -> Iterator[Found]:
    check_count("top", top)
    if offset != 0:
        check_count("offset", offset)
    check_choice("mode", mode, MODES)
    runtime, snapshot = state
    snapshot.allowed(conditions)  # so that an unknown field is refused, whatever the queries
    asked = [Query(text, conditions) for text in queries]
    encode = partial(runtime.encode, prompt_name="query")
    wanted = slice(offset, offset + top)
    found = rank_documents(snapshot, runtime.members, encode, asked, mode, wanted)
    for ranked, query in zip(found, queries):
        yield Found(ranked.hits, ranked.total, QueryWords(snapshot, query))


def log_if_nothing(query: str, found: Found, conditions: Sequence[Condition]) -> None:
    if not found.total:
        among = " among the documents that meet the conditions" if conditions else ""
        lacking = found.words.missing
        reason = f" No document holds: {listed(lacking, 20)}" if lacking else ""
        log.warning(f"nothing matches {query[:80]!r}{among}.{reason}")


def stored_document(state: State, name: str) -> StoredDocument | None:
    for number in state.snapshot.column("id").get(spell_value(name), ()):
        entry = state.snapshot.entry(number)
        if entry.id == name:
            return StoredDocument(entry.id, entry.text, entry.title, entry.fields)
    return None


def as_answer(query: str, found: Found) -> dict[str, Any]:
    """What `search --json` prints, and the server sends."""
    return {
        "query": query,
        "hits": list(map(asdict, found.hits)),
        "total": found.total,
        "missing_words": found.words.missing,
    }
