"""Scores a ranking of documents for each query, as trec_eval does."""

from __future__ import annotations

import itertools
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from skipthought.evaluation.metrics import Outcome, mean_outcome
from skipthought.files.pages import Block
from skipthought.indexing.folder import new_head
from skipthought.model import Model, members_of
from skipthought.retrieval.filters import Condition
from skipthought.retrieval.passages import sections_of
from skipthought.retrieval.ranking import Query, rank
from skipthought.retrieval.snapshot import Snapshot
from skipthought.retrieval.updating import Encode, update
from skipthought.storage.index_blocks import Entry
from skipthought.storage.index_store import new_store

_DEPTH, _TOP = 100, 10
_BLOCK_CELLS = 1 << 24
_DISCOUNTS = 1 / np.log2(np.arange(2, _TOP + 2))

Scorer = Callable[[slice], np.ndarray]  # some of a task's queries to [queries, documents]


class SearchTask(NamedTuple):
    name: str
    documents: Sequence[str]
    queries: Sequence[str]
    # For each query, the gain of each relevant document, by its place. One that the corpus lacks
    # has a place below 0.
    gains: Sequence[dict[int, float]]
    itself: dict[int, int] = {}  # the queries that are documents too, and must not find themselves
    titles: Sequence[str | None] = ()  # the documents', with which their texts begin


def judge_ranking(task: SearchTask, score: Scorer) -> Outcome:
    count = len(task.documents)
    # Ties are broken at random, so that they count as chance.
    shuffled = np.random.RandomState(0).permutation(count)
    block, rows = max(1, _BLOCK_CELLS // count), []
    for start in range(0, len(task.queries), block):
        for query, scores in enumerate(score(slice(start, start + block)), start):
            scores = scores[shuffled].round(6)
            depth = min(_DEPTH + 1, count)
            places = np.flatnonzero(scores >= np.partition(scores, -depth)[-depth])
            best = shuffled[places[np.argsort(-scores[places], kind="stable")[:depth]]].tolist()
            ranking = [document for document in best if document != task.itself.get(query)]
            rows.append(_metrics(ranking[:_DEPTH], task.gains[query]))
    return _outcome(rows)


def judge_hybrid(task: SearchTask, model: Model, encode: Encode, encode_queries: Encode) -> Outcome:
    """As an index of the task's documents would rank them."""
    # Equal documents go by their ids, so those are drawn at random.
    names = [str(name) for name in np.random.RandomState(0).permutation(len(task.documents))]
    entries = (
        Entry(name, sections_of([Block(text)]), title)
        for name, text, title in itertools.zip_longest(names, task.documents, task.titles)
    )
    with new_store(None, new_head(model)) as store:
        update(store, encode, (entry for entry in entries if entry.passages))
        snapshot = Snapshot(store)
    places, queries = dict(zip(names, itertools.count())), list(map(Query, task.queries))
    for number, itself in task.itself.items():
        queries[number] = Query(task.queries[number], [Condition("id", "!=", names[itself])])
    found = rank(snapshot, members_of(model), encode_queries, queries, "hybrid", slice(_DEPTH))
    rankings = ([places[hit.id] for hit in ranked.hits] for ranked in found)
    return _outcome(list(map(_metrics, rankings, task.gains)))


def by_cosine(task: SearchTask, vectors: Any) -> Scorer:
    """`vectors` are the documents' and then the queries', dense or sparse, of unit length."""
    documents, queries = vectors[: len(task.documents)], vectors[len(task.documents) :]

    def score(block: slice) -> np.ndarray:
        cosines = queries[block] @ documents.T
        return cosines if isinstance(cosines, np.ndarray) else cosines.toarray()

    return score


def _outcome(rows: list[tuple[float, float, float]]) -> Outcome:
    return mean_outcome(dict(zip(("ndcg@10", "recall@100", "mrr@10"), np.transpose(rows))))


def _metrics(ranking: list[int], gains: dict[int, float]) -> tuple[float, float, float]:
    found = np.array([gains.get(document, 0.0) for document in ranking])
    ideal = sorted(gains.values(), reverse=True)[:_TOP]
    top, ranks = found[:_TOP], np.flatnonzero(found[:_TOP])
    return (
        top @ _DISCOUNTS[: len(top)] / (ideal @ _DISCOUNTS[: len(ideal)]),
        np.count_nonzero(found) / len(gains),
        1 / (ranks[0] + 1) if len(ranks) else 0.0,
    )
