"""Searches one state of an index."""

from __future__ import annotations

import itertools
import re
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any, Callable, Iterator, NamedTuple, Sequence

import numpy as np

from skipthought.apps.search.blocks import Entry
from skipthought.apps.search.columns import spell_value
from skipthought.apps.search.filters import Condition
from skipthought.apps.search.folder import State, new_head
from skipthought.apps.search.marking import QueryWords
from skipthought.apps.search.mentions import named_documents, without_names
from skipthought.apps.search.passages import sections_of
from skipthought.apps.search.ranking import MODES, Mode, Query, Ranked, hit_of, rank_documents
from skipthought.apps.search.snapshot import Snapshot
from skipthought.apps.search.store import new_store
from skipthought.apps.search.updating import update_store
from skipthought.base.console import listed, log
from skipthought.base.errors import check_choice, check_count
from skipthought.documents.document import Block
from skipthought.model.runtime import Runtime
from skipthought.results import Hit, StoredDocument

if TYPE_CHECKING:
    from skipthought.evaluation.search_tasks import SearchTask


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
    only_matches: bool = False,
    are_examples: bool = False,
) -> Iterator[Found]:
    """With `only_matches`, the mode `vectors` leaves out what is far from the query.

    An example is a document's text. Its ids are not looked up, and its words are not marked.
    """
    check_count("top", top)
    if offset != 0:
        check_count("offset", offset)
    check_choice("mode", mode, MODES)
    runtime, snapshot = state
    snapshot.allowed(conditions)  # so that an unknown field is refused, whatever the queries
    mentions = [{} if are_examples else named_documents(snapshot, text) for text in queries]
    asked = [
        Query(text, conditions, only_matches, list(dict.fromkeys(named.values())))
        for text, named in zip(queries, mentions)
    ]
    encode = partial(runtime.encode, prompt_name="query")
    wanted = slice(offset, offset + top)

    def is_ranked(query: Query) -> bool:
        return bool(query.text.strip()) or not conditions

    found = rank_documents(
        snapshot, runtime.members, encode, filter(is_ranked, asked), mode, wanted
    )
    for query, named in zip(asked, mentions):
        ranked = (
            next(found) if is_ranked(query) else _listed_documents(snapshot, conditions, wanted)
        )
        words = "" if are_examples else without_names(query.text, named)
        yield Found(ranked.hits, ranked.total, QueryWords(snapshot, words))


def _listed_documents(snapshot: Snapshot, conditions: Sequence[Condition], wanted: slice) -> Ranked:
    """All that meet the conditions, by their ids, in which 9 comes before 10."""
    documents = np.flatnonzero(snapshot.allowed(conditions)[snapshot.firsts])
    keys = [
        re.sub(r"\d+", lambda number: number[0].zfill(20), id) for id in snapshot.ids(documents)
    ]
    chosen = [document for _, document in sorted(zip(keys, documents.tolist()))[wanted]]
    hits = [hit_of(snapshot, each, snapshot.firsts[each], 0.0, None) for each in chosen]
    return Ranked(hits, len(documents))


def log_if_nothing(query: str, found: Found, conditions: Sequence[Condition]) -> None:
    if not found.total and conditions and not query.strip():
        log.warning("no document meets the conditions. For several values, repeat the condition.")
    elif not found.total:
        among = " among the documents that meet the conditions" if conditions else ""
        lacking = found.words.missing
        reason = f" No document holds: {listed(lacking, 20)}. Is it misspelt?" if lacking else ""
        log.warning(f"nothing matches {query[:80]!r}{among}.{reason}")


def stored_document(state: State, name: str) -> StoredDocument | None:
    for number in state.snapshot.column("id").documents.get(spell_value(name), ()):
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


def search_task(
    task: SearchTask, runtime: Runtime, encode: Callable[..., np.ndarray], depth: int
) -> list[list[int]]:
    """For `evaluate`: each query's best documents, as an index of them would rank them."""
    # Equal documents go by their ids, so those are drawn at random.
    names = [str(name) for name in np.random.RandomState(0).permutation(len(task.documents))]
    entries = (
        Entry(name, sections_of([Block(text)]), title)
        for name, text, title in itertools.zip_longest(names, task.documents, task.titles)
    )
    with new_store(None, new_head(runtime)) as store:
        with_text = (entry for entry in entries if entry.passages)
        update_store(store, partial(encode, prompt_name="document"), with_text)
        snapshot = Snapshot(store)
    queries = list(map(Query, task.queries))
    for number, itself in task.itself.items():
        queries[number] = Query(task.queries[number], [Condition("id", "!=", names[itself])])
    encode = partial(encode, prompt_name="query")
    found = rank_documents(snapshot, runtime.members, encode, queries, "hybrid", slice(depth))
    places = {name: place for place, name in enumerate(names)}
    return [[places[hit.id] for hit in ranked.hits] for ranked in found]
