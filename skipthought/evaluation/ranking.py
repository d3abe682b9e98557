"""Scores a ranking of documents for each query, as trec_eval does."""

from __future__ import annotations

import itertools
from functools import partial
from typing import Callable, NamedTuple, Sequence

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from skipthought.apps.search.blocks import Entry
from skipthought.apps.search.filters import Condition
from skipthought.apps.search.folder import new_head
from skipthought.apps.search.passages import sections_of
from skipthought.apps.search.ranking import Query, rank_documents
from skipthought.apps.search.snapshot import Snapshot
from skipthought.apps.search.store import new_store
from skipthought.apps.search.updating import update_store
from skipthought.documents.document import Block
from skipthought.evaluation.controls import by_bm25
from skipthought.evaluation.metrics import Outcome, mean_outcome
from skipthought.evaluation.tasks import MODEL, ComparedModels, Encoder, Sample, Scored

_DEPTH = 100
_TOP = 10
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

    def score(self, compared: ComparedModels) -> Scored:
        outcomes = {
            name: judge_ranking(self, self._by_cosine(encode, is_fitted=name == "tfidf"))
            for name, encode in compared.encoders.items()
        }
        if compared.has_controls:
            outcomes["bm25"] = judge_ranking(self, by_bm25(self.documents, self.queries))
        counts = {"examples": len(self.queries), "documents": len(self.documents)}
        hybrid = self._hybrid(compared) if compared.has_hybrid else None
        return Scored(outcomes, counts, hybrid=hybrid)

    def sample(self) -> Sample:
        return Sample(self.queries, f"sentences of {self.name}")

    def _by_cosine(self, encode: Encoder, is_fitted: bool) -> Scorer:
        """An encoder that is fitted on the texts must see them all together."""
        if is_fitted:
            vectors = normalize(encode([*self.documents, *self.queries]))
            documents = vectors[: len(self.documents)]
            queries = vectors[len(self.documents) :]
        else:
            documents = normalize(encode(self.documents, "document"))
            queries = normalize(encode(self.queries, "query"))
        return lambda block: safe_sparse_dot(queries[block], documents.T, dense_output=True)

    def _hybrid(self, compared: ComparedModels) -> Outcome:
        """As an index of the task's documents would rank them."""
        # The other models have no hybrid, so its time is left out.
        encode = partial(compared.encoders[MODEL], is_timed=False)
        # Equal documents go by their ids, so those are drawn at random.
        names = [str(name) for name in np.random.RandomState(0).permutation(len(self.documents))]
        entries = (
            Entry(name, sections_of([Block(text)]), title)
            for name, text, title in itertools.zip_longest(names, self.documents, self.titles)
        )
        with new_store(None, new_head(compared.runtime)) as store:
            with_text = (entry for entry in entries if entry.passages)
            update_store(store, partial(encode, prompt_name="document"), with_text)
            snapshot = Snapshot(store)
        queries = list(map(Query, self.queries))
        for number, itself in self.itself.items():
            queries[number] = Query(self.queries[number], [Condition("id", "!=", names[itself])])
        encode = partial(encode, prompt_name="query")
        members = compared.runtime.members
        found = rank_documents(snapshot, members, encode, queries, "hybrid", slice(_DEPTH))
        places = dict(zip(names, itertools.count()))
        rankings = ([places[hit.id] for hit in ranked.hits] for ranked in found)
        return _outcome(list(map(_metrics, rankings, self.gains)))


def judge_ranking(task: SearchTask, score: Scorer) -> Outcome:
    count = len(task.documents)
    # Ties are broken at random, so that they count as chance.
    shuffled = np.random.RandomState(0).permutation(count)
    block = max(1, _BLOCK_CELLS // count)
    rows = []
    for start in range(0, len(task.queries), block):
        for query, scores in enumerate(score(slice(start, start + block)), start):
            scores = scores[shuffled].round(6)
            depth = min(_DEPTH + 1, count)
            places = np.flatnonzero(scores >= np.partition(scores, -depth)[-depth])
            best = shuffled[places[np.argsort(-scores[places], kind="stable")[:depth]]].tolist()
            ranking = [document for document in best if document != task.itself.get(query)]
            rows.append(_metrics(ranking[:_DEPTH], task.gains[query]))
    return _outcome(rows)


def _outcome(rows: list[tuple[float, float, float]]) -> Outcome:
    return mean_outcome(dict(zip(("ndcg@10", "recall@100", "mrr@10"), np.transpose(rows))))


def _metrics(ranking: list[int], gains: dict[int, float]) -> tuple[float, float, float]:
    found = np.array([gains.get(document, 0.0) for document in ranking])
    ideal = sorted(gains.values(), reverse=True)[:_TOP]
    top = found[:_TOP]
    ranks = np.flatnonzero(top)
    return (
        top @ _DISCOUNTS[: len(top)] / (ideal @ _DISCOUNTS[: len(ideal)]),
        np.count_nonzero(found) / len(gains),
        1 / (ranks[0] + 1) if len(ranks) else 0.0,
    )
