"""Searches one state of an index."""

from __future__ import annotations

import itertools
import re
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, Sequence

import numpy as np
import regex

from skipthought.apps.search.blocks import Entry
from skipthought.apps.search.changing import update_store
from skipthought.apps.search.entries import sections_of
from skipthought.apps.search.filters import Condition, spell_value
from skipthought.apps.search.folder import State, new_head
from skipthought.apps.search.postings import is_a_code
from skipthought.apps.search.query_words import QueryWords
from skipthought.apps.search.ranking import MODES, Mode, Query, Ranked, hit_of, rank_documents
from skipthought.apps.search.snapshot import Snapshot
from skipthought.apps.search.store import new_store
from skipthought.base.console import listed, log
from skipthought.base.errors import check_choice, check_count
from skipthought.documents.document import Block
from skipthought.model.runtime import Runtime
from skipthought.results import StoredDocument
from skipthought.text.forms import LETTER

if TYPE_CHECKING:
    from skipthought.evaluation.search_tasks import SearchTask
_SHORT_NUMBER = 4  # digits, as in a year, an error's code or a row's number
_WORD = regex.compile(rf"(?V1)#?{LETTER}+(?:[._\-]+{LETTER}+)*")
_WITHIN_PUNCTUATION = regex.compile(r"[#\w](?:.*\w)?", regex.DOTALL)


class Found:
    def __init__(self, ranked: Ranked, snapshot: Snapshot, query: str) -> None:
        self.hits, self.total = ranked
        self._asked = snapshot, query
        self._words: QueryWords | None = None

    @property
    def words(self) -> QueryWords:
        """Those to mark, and those that are missing. A search in Python seldom needs them."""
        self._words = self._words or QueryWords(*self._asked)
        return self._words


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
        Query(text, conditions, only_matches, list(dict.fromkeys(named.values())), are_examples)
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
        yield Found(ranked, snapshot, words)


def _listed_documents(snapshot: Snapshot, conditions: Sequence[Condition], wanted: slice) -> Ranked:
    """All that meet the conditions, by their ids, in which 9 comes before 10."""
    documents = np.flatnonzero(snapshot.allowed(conditions)[snapshot.firsts])
    ids = (snapshot.headers()[document][0] for document in documents.tolist())
    keys = [re.sub(r"\d+", lambda number: number[0].zfill(20), id) for id in ids]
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


def named_documents(snapshot: Snapshot, query: str) -> dict[str, int]:
    """Each by its id as the query has it: all of the query, or else any word with a digit."""
    bare = _WITHIN_PUNCTUATION.search(query)
    for name in dict.fromkeys([query.strip(), bare[0]] if bare else []):
        document = None if "".join(name.split()).isalpha() else _named_by(snapshot, name)
        if document is not None and not (_is_short_number(name) and _is_held(snapshot, name)):
            return {name: document}
    words = _WORD.findall(query) if is_a_code(query) else []
    found = {}
    for name in filter(is_a_code, dict.fromkeys(words)):
        # Among other words a number may be only that, and a large table has a row for any.
        is_a_row = name.isdecimal() and float(name) <= snapshot.head.documents
        if (is_a_row or _is_short_number(name)) and (name != words[-1] or _is_held(snapshot, name)):
            continue
        document = _named_by(snapshot, name)
        if document is not None:
            found[name] = document
    return found


def without_names(query: str, names: Iterable[str]) -> str:
    """An id is no word that a text should hold."""
    for name in sorted(names, key=len, reverse=True):  # one may be within another
        query = query.replace(name, " ")
    return query


def _named_by(snapshot: Snapshot, name: str) -> int | None:
    """The id may have a # that the name lacks, or the other way round."""
    document = snapshot.named(name)
    if document is None:
        return snapshot.named(name[1:] if name.startswith("#") else f"#{name}")
    return document


def _is_short_number(name: str) -> bool:
    return name.isdecimal() and len(name) <= _SHORT_NUMBER


def _is_held(snapshot: Snapshot, name: str) -> bool:
    return snapshot.holding([name])[name][1] > 0
