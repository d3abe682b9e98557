"""Scores a search task as `search` would answer it, through a real index in memory."""

from __future__ import annotations

from contextlib import closing

import numpy as np

from skipthought.evaluation.outcomes import Outcome
from skipthought.evaluation.ranking import SearchTask, judge_ranking
from skipthought.retrieval.scoring import Snapshot
from skipthought.retrieval.sources import identified
from skipthought.retrieval.updating import Encode, update
from skipthought.storage.index_store import IndexStore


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
