"""Scores a ranking of documents for each query, as trec_eval does."""

from __future__ import annotations

from contextlib import closing
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from skipthought.evaluation.metrics import Outcome, mean_outcome
from skipthought.retrieval.scoring import Snapshot
from skipthought.retrieval.sources import identified
from skipthought.retrieval.updating import Encode, update
from skipthought.storage.index_store import IndexStore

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
    return mean_outcome(dict(zip(("ndcg@10", "recall@100", "mrr@10"), np.transpose(rows))))


def judge_hybrid(task: SearchTask, encode: Encode, encode_queries: Encode) -> Outcome:
    with closing(IndexStore(None)) as store:
        update(store, encode, identified(dict(enumerate(task.documents))))
        snapshot = Snapshot(store)
        places = [
            int(store.passage(block.number, first)[0])
            for block in store.blocks()
            for first in np.flatnonzero(block.starts).tolist()
        ]

        def score(block: slice) -> np.ndarray:
            queries = task.queries[block]
            scores = np.full((len(queries), len(task.documents)), -1e9)
            for row, query, cosines in zip(
                scores, queries, snapshot.cosines(encode_queries(queries))
            ):
                row[places] = snapshot.by_document(snapshot.hybrid(cosines, snapshot.bm25(query)))
            return scores

        return judge_ranking(task, score)


def by_cosine(task: SearchTask, vectors: Any) -> Scorer:
    """`vectors` are the documents' and then the queries', dense or sparse, of unit length."""
    documents, queries = vectors[: len(task.documents)], vectors[len(task.documents) :]

    def score(block: slice) -> np.ndarray:
        cosines = queries[block] @ documents.T
        return cosines if isinstance(cosines, np.ndarray) else cosines.toarray()

    return score


def _metrics(ranking: list[int], gains: dict[int, float]) -> tuple[float, float, float]:
    found = np.array([gains.get(document, 0.0) for document in ranking])
    ideal = sorted(gains.values(), reverse=True)[:_TOP]
    top, ranks = found[:_TOP], np.flatnonzero(found[:_TOP])
    return (
        top @ _DISCOUNTS[: len(top)] / (ideal @ _DISCOUNTS[: len(ideal)]),
        np.count_nonzero(found) / len(gains),
        1 / (ranks[0] + 1) if len(ranks) else 0.0,
    )
